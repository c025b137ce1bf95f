#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api/cuda/error.h"

namespace gridlock::cuda {

struct Context;

std::uintptr_t next_handle();

// The objects behind one type of handle. Handles are numbers that are never reused, so a stale or
// wild one is an error and no crash, and they are the same in every run.
template <class Handle, class Object>
class Handles {
 public:
  explicit Handles(const char* noun, CUresult error = CUDA_ERROR_INVALID_HANDLE)
      : noun_(noun), error_(error) {}
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles() {
    while (!entries_.empty()) forget(entries_.begin()->first);
  }

  Handle add(std::shared_ptr<Object> object = std::make_shared<Object>(),
             const Context* owner = nullptr) {
    const auto handle = reinterpret_cast<Handle>(next_handle());
    entries_.emplace(handle, Entry{std::move(object), owner});
    return handle;
  }

  bool contains(Handle handle) const { return entries_.contains(handle); }

  const std::shared_ptr<Object>& share(Handle handle) const {
    const auto found = entries_.find(handle);
    if (found == entries_.end()) {
      fail(error_, std::string("the ") + noun_ + " was never created, or has been destroyed");
    }
    return found->second.object;
  }

  Object& operator[](Handle handle) const { return *share(handle); }

  void remove(Handle handle) {
    share(handle);
    forget(handle);
  }

  // As remove(), for a handle that may be gone already.
  void forget(Handle handle) {
    const auto entry = entries_.extract(handle);  // its object's destructor may use the table
  }

  // The oldest first.
  std::vector<Handle> owned_by(const Context& owner) const {
    std::vector<Handle> handles;
    for (const auto& [handle, entry] : entries_) {
      if (entry.owner == &owner) handles.push_back(handle);
    }
    return handles;
  }

  void remove_owned_by(const Context& owner) {
    for (Handle handle : owned_by(owner)) forget(handle);
  }

 private:
  struct Entry {
    std::shared_ptr<Object> object;
    const Context* owner;
  };

  const char* noun_;
  CUresult error_;
  std::map<Handle, Entry> entries_;
};

}  // namespace gridlock::cuda
