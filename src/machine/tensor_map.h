// What a CUtensorMap holds. CUDA leaves its bytes open. Kernels build a map field by field from
// zeros, with tensormap.replace, so it has no mark, and its numbers are those of that instruction.
#pragma once

#include <array>

#include "memory/allocation.h"

namespace gridlock::machine {

struct TensorMap {
  static constexpr u32 kMaxRank = 5;
  static constexpr u32 kAlignment = 64;
  static constexpr u32 kMaxBoxSide = 256;
  static constexpr u32 kMaxPixels = 1024;
  static constexpr u32 kMaxStep = 8;
  static constexpr u32 kMaxSwizzle = 3;

  // clang-format off
  enum class Type : u8 {
    kU8, kU16, kU32, kS32, kU64, kS64, kF16, kF32, kF32Ftz, kF64, kBf16, kTf32, kTf32Ftz,
  };
  // clang-format on

  memory::Address address;
  u32 reserved;  // CUTLASS and Triton clear a bit here, for the sake of old drivers
  u8 last_axis;
  Type type;
  u8 interleave;
  u8 swizzle;                             // it spans 16 << swizzle bytes
  std::array<u64, kMaxRank - 1> strides;  // in bytes, from the second axis on
  std::array<u32, kMaxRank> extents;      // 0 stands for 2^32
  std::array<u32, kMaxRank> box;          // for im2col: the channels, and then the pixels
  std::array<u32, kMaxRank> steps;
  u8 fills_with_nan;
  u8 is_im2col;
  std::array<s16, kMaxRank - 2> lower_corner;
  std::array<s16, kMaxRank - 2> upper_corner;
  std::array<u8, 6> spare;

  u32 rank() const { return last_axis + 1; }
  s64 extent(u32 axis) const { return s64{extents[axis] - 1} + 1; }
  bool is_float() const { return type >= Type::kF16; }
  u32 element_bytes() const {
    constexpr u8 kBytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2, 4, 4};
    return kBytes[static_cast<u8>(type)];
  }
  u32 row_bytes() const { return box[0] * element_bytes(); }
  u64 rows() const {
    if (is_im2col != 0) return box[1];
    u64 rows = 1;
    for (u32 axis = 1; axis < rank(); ++axis) rows *= (box[axis] - 1) / steps[axis] + 1;
    return rows;
  }
};
static_assert(sizeof(TensorMap) == 128);

}  // namespace gridlock::machine
