// The versions of the instruction set, with the limits that come with each.
#pragma once

#include <string_view>

#include "base/dim3.h"
#include "base/integers.h"

namespace gridlock::isa {

struct Target {
  std::string_view name;
  u32 major;  // of the compute capability
  u32 minor;
  u32 max_threads_per_block;
  u32 max_cluster_blocks;  // portable ones; a kernel may opt in to twice as many
  u32 shared_bytes_per_sm;
  u32 shared_bytes_reserved_per_block;

  constexpr u32 number() const { return 10 * major + minor; }
  constexpr u32 max_shared_bytes_per_block() const {
    return shared_bytes_per_sm - shared_bytes_reserved_per_block;
  }
};

inline constexpr Target kSm90{"sm_90", 9, 0, 1024, 8, 228 * 1024, 1024};

// These are the same for every target.
inline constexpr Dim3 kMaxGrid{0x7fff'ffff, 65535, 65535};
constexpr Dim3 max_block(const Target& target) {
  return {target.max_threads_per_block, target.max_threads_per_block, 64};
}

}  // namespace gridlock::isa
