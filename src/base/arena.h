#pragma once

#include <cstddef>
#include <cstring>
#include <vector>

#include "base/pages.h"

namespace gridlock {

// Many small pieces of memory that are all given back at once.
class Arena {
 public:
  // Aligned to 64, and not cleared.
  std::byte* take(std::size_t bytes) {
    if (bytes > left_) next_chunk(bytes);
    std::byte* const taken = next_;
    const std::size_t rounded = (bytes + 63) / 64 * 64;
    next_ += rounded;
    left_ -= rounded;
    return taken;
  }

  template <class T>
  T* take_zeroed(std::size_t count) {
    return static_cast<T*>(std::memset(take(count * sizeof(T)), 0, count * sizeof(T)));
  }

  // Keeps some memory for the next use.
  void clear();

 private:
  void next_chunk(std::size_t bytes);

  std::vector<Pages> chunks_;
  std::size_t used_chunks_ = 0;
  std::byte* next_ = nullptr;
  std::size_t left_ = 0;
};

}  // namespace gridlock
