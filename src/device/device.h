#pragma once

#include <cstdint>

#include "machine/gpu.h"

namespace gridlock::device {

// What each device has, and what there is again of managed and pinned memory.
inline constexpr std::uint64_t kMemoryBytes = std::uint64_t{32} << 30;

// One GPU of a platform.
struct Device {
  std::uint32_t ordinal;
  const machine::Gpu& gpu;
};

}  // namespace gridlock::device
