// Handles, and the objects behind them. A handle is looked up, never followed, and never reused,
// so a stale or wrong one gives an error code.
#pragma once

#include <memory>
#include <utility>

#include "api/opencl/error.h"

namespace gridlock::opencl {

// A new handle: it points at the address of the dispatch table, as the loader requires.
void* make_handle();

// It lives while the host holds a reference or another object points to it.
class Object : public std::enable_shared_from_this<Object> {
 public:
  Object();
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object();

  static std::shared_ptr<Object> find(const void* handle);  // or null

  cl_uint references() const { return references_; }
  void retain();
  void release();

 protected:
  void* const handle_;

 private:
  cl_uint references_ = 0;
  std::shared_ptr<Object> held_by_host_;
};

template <class HandleType, cl_int invalid>
class ObjectOf : public Object {
 public:
  using Handle = HandleType;
  static constexpr cl_int kInvalid = invalid;

  Handle handle() const { return static_cast<Handle>(handle_); }

  // Gives the host one more reference.
  Handle hand_out() {
    retain();
    return handle();
  }
};

template <class T>
std::shared_ptr<T> get(typename T::Handle handle, cl_int invalid = T::kInvalid) {
  std::shared_ptr<T> object = std::dynamic_pointer_cast<T>(Object::find(handle));
  require(object != nullptr, invalid, "a handle is null, released or of another kind");
  return object;
}

template <class T>
void retain(typename T::Handle handle) {
  get<T>(handle)->retain();
}

template <class T>
void release(typename T::Handle handle) {
  const std::shared_ptr<T> object = get<T>(handle);
  require(object->references() > 0, T::kInvalid, "it was released more often than retained");
  object->release();
}

}  // namespace gridlock::opencl
