#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>

#include "api/cudart/state/call.h"

namespace gridlock::cudart {

std::uintptr_t next_handle();

// The objects behind one type of handle. Handles are numbers that are never reused, so a stale or
// wild one is an error and no crash, and they are the same in every run.
template <class Handle, class Object>
class Handles {
 public:
  explicit Handles(const char* noun, cudaError_t error = cudaErrorInvalidResourceHandle)
      : noun_(noun), error_(error) {}

  Handle add(std::shared_ptr<Object> object = std::make_shared<Object>()) {
    const auto handle = reinterpret_cast<Handle>(next_handle());
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  const std::shared_ptr<Object>& share(Handle handle) const {
    const auto found = objects_.find(handle);
    if (found == objects_.end()) {
      fail(error_, std::string("the ") + noun_ + " was never created, or has been destroyed");
    }
    return found->second;
  }

  Object& operator[](Handle handle) const { return *share(handle); }

  void remove(Handle handle) {
    const std::shared_ptr<Object> object = share(handle);  // its destructor may use the table
    objects_.erase(handle);
  }

  void clear() { objects_.clear(); }

 private:
  const char* noun_;
  cudaError_t error_;
  std::unordered_map<Handle, std::shared_ptr<Object>> objects_;
};

}  // namespace gridlock::cudart
