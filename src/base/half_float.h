// f16 and bf16, to and from float.
#pragma once

#include <algorithm>
#include <bit>

#include "base/integers.h"

namespace gridlock {

// These four have no branches, so that loops over lanes vectorize. They round to nearest even, and
// give the GPU's NaN, 0x7fff. A half comes in the low bits of a word, since narrower lanes would
// cost shuffles.

constexpr float f16_to_float(u32 half) {
  const u32 magnitude = half & 0x7fffU;
  const u32 rebiased = (magnitude << 13) + ((magnitude >= 0x7c00 ? 255U - 31 : 127U - 15) << 23);
  const auto subnormal =
      std::bit_cast<u32>(static_cast<float>(static_cast<s32>(magnitude)) * 0x1p-24F);
  return std::bit_cast<float>((half & 0x8000U) << 16 | (magnitude < 0x400 ? subnormal : rebiased));
}

constexpr u16 float_to_f16(float value) {
  const auto bits = std::bit_cast<u32>(value);
  const u32 magnitude = bits & 0x7fffffff;
  // At 0.5 a float's last place is that of an f16 subnormal, so the addition does the rounding.
  const u32 subnormal = std::bit_cast<u32>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000;
  const u32 normal = (magnitude - ((127U - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  const u32 rounded = magnitude < 0x38800000 ? subnormal : std::min(normal, 0x7c00U);
  return magnitude > 0x7f800000 ? 0x7fff : (bits >> 16 & 0x8000) | rounded;
}

constexpr float bf16_to_float(u32 half) { return std::bit_cast<float>(half << 16); }

constexpr u16 float_to_bf16(float value) {
  const auto bits = std::bit_cast<u32>(value);
  return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static_assert(float_to_f16(65519.0F) == 0x7bff && float_to_f16(65520.0F) == 0x7c00);
static_assert(float_to_f16(0x1.8p-24F) == 2 && f16_to_float(0x8001) == -0x1p-24F);

}  // namespace gridlock
