// Eight lanes at a time, on the compiler's portable vectors. Two operations that those lack have
// an AVX2 form.
#pragma once

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "machine/lanes.h"

namespace gridlock::machine::simd {

constexpr u32 kWidth = 8;
constexpr u32 kChunks = kWarpSize / kWidth;

using Vector [[gnu::vector_size(4 * kWidth), gnu::may_alias]] = u32;

inline const Vector* chunks(const Plane& plane) { return reinterpret_cast<const Vector*>(&plane); }
inline Vector* chunks(Plane& plane) { return reinterpret_cast<Vector*>(&plane); }
inline Vector splat(u32 value) { return Vector{} + value; }

// A comparison's result, or any vector's sign bits, as eight bits.
template <class Lanes>
u32 bits(Lanes vector) {
#ifdef __AVX2__
  return _mm256_movemask_ps(reinterpret_cast<__m256>(vector));
#else
  u32 mask = 0;
  for (u32 i = 0; i < kWidth; ++i) mask |= static_cast<u32>(vector[i]) >> 31 << i;
  return mask;
#endif
}

// Each lane's lower neighbour; the first lane's is the last of `before`.
inline Vector neighbours(Vector before, Vector vector) {
#ifdef __AVX2__
  const auto own = reinterpret_cast<__m256i>(vector);
  const __m256i straddle = _mm256_permute2x128_si256(reinterpret_cast<__m256i>(before), own, 0x21);
  return reinterpret_cast<Vector>(_mm256_alignr_epi8(own, straddle, 12));
#else
  return Vector{before[7], vector[0], vector[1], vector[2],
                vector[3], vector[4], vector[5], vector[6]};
#endif
}

// `chosen` in the lanes of the low eight bits of `mask`, else `other`.
inline Vector select(u32 mask, Vector chosen, Vector other) {
  constexpr Vector kLaneBits = {1, 2, 4, 8, 16, 32, 64, 128};
  return (splat(mask) & kLaneBits) == 0 ? other : chosen;
}

inline LaneMask true_lanes(const Plane& predicate) {
  LaneMask mask = 0;
  for (u32 i = 0; i < kChunks; ++i) mask |= bits(chunks(predicate)[i]) << kWidth * i;
  return mask;
}

inline LaneMask equal_lanes(const Plane& a, const Plane& b) {
  LaneMask mask = 0;
  for (u32 i = 0; i < kChunks; ++i) mask |= bits(chunks(a)[i] == chunks(b)[i]) << kWidth * i;
  return mask;
}

inline LaneMask lanes_holding(const Plane& plane, u32 value) {
  LaneMask mask = 0;
  for (u32 i = 0; i < kChunks; ++i) mask |= bits(chunks(plane)[i] == value) << kWidth * i;
  return mask;
}

}  // namespace gridlock::machine::simd
