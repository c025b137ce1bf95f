// Tests of all 32 lanes' addresses at once, for the common case in which none is at fault.
#pragma once

#include <algorithm>

#include "machine/simd.h"
#include "memory/defined_bytes.h"

namespace gridlock::machine {

// Whether each lane's `size` bytes, at its address plus `displacement`, are aligned and among the
// `length` from `start`. May be false where those cross a multiple of 4 GiB. Only kWide addresses
// have a second plane.
template <bool kWide>
[[gnu::always_inline]] inline bool all_within(const Plane* addresses, u64 displacement, u32 size,
                                              u64 start, u64 length, Plane& offsets) {
  using simd::Vector;
  if (length < size) return false;
  const u64 origin = start - displacement;
  const auto low = static_cast<u32>(origin), high = static_cast<u32>(origin >> 32);
  const auto limit = static_cast<u32>(std::min<u64>(length - size, kWide ? ~low : ~0U));
  Vector largest = simd::splat(limit), bits = simd::splat(start), elsewhere{};
  for (u32 i = 0; i < simd::kChunks; ++i) {
    const Vector offset = simd::chunks(offsets)[i] = simd::chunks(addresses[0])[i] - low;
    largest = largest > offset ? largest : offset;
    bits |= offset;
    if (kWide) elsewhere |= simd::chunks(addresses[1])[i] ^ high;
  }
  return simd::none((largest ^ limit) | (bits & (size - 1)) | elsewhere);
}

// The lowest and the highest.
inline std::pair<u32, u32> extent(const Plane& offsets) {
  u32 first = ~0U, last = 0;
  for (const u32 offset : offsets.lane) {
    first = std::min(first, offset);
    last = std::max(last, offset);
  }
  return {first, last};
}

// For aligned accesses. `base` is a multiple of 64.
bool all_defined(const memory::DefinedBytes& defined, const Plane& offsets, u32 size, u64 base = 0);

}  // namespace gridlock::machine
