#pragma once

#include <cstdint>

namespace gridlock::memory {

struct Range {
  std::uint64_t begin = 0;  // offsets in an allocation
  std::uint64_t end = 0;
};

}  // namespace gridlock::memory
