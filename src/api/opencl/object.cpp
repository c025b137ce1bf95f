#include "api/opencl/object.h"

#include <deque>
#include <unordered_map>

#include "api/opencl/entry.h"

namespace gridlock::opencl {
namespace {

struct Registry {
  std::deque<const cl_icd_dispatch*> handles;
  std::unordered_map<const void*, Object*> objects;
};

// Never destroyed: hosts release their objects in static destructors.
Registry& registry() {
  static auto* const registry = new Registry;
  return *registry;
}

}  // namespace

void* make_handle() { return &registry().handles.emplace_back(&dispatch_table()); }

Object::Object() : handle_(make_handle()) { registry().objects.emplace(handle_, this); }

Object::~Object() { registry().objects.erase(handle_); }

std::shared_ptr<Object> Object::find(const void* handle) {
  const auto found = registry().objects.find(handle);
  return found == registry().objects.end() ? nullptr : found->second->weak_from_this().lock();
}

void Object::retain() {
  if (references_++ == 0) held_by_host_ = shared_from_this();
}

void Object::release() {
  if (--references_ == 0) held_by_host_.reset();
}

}  // namespace gridlock::opencl
