// Eight lanes at a time, on the compiler's portable vectors. The few operations that those lack
// have an AVX2 form.
#pragma once

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include <cstddef>

#include "machine/isa_names.h"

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

inline bool none(Vector vector) {
#ifdef __AVX2__
  return _mm256_testz_si256(reinterpret_cast<__m256i>(vector), reinterpret_cast<__m256i>(vector));
#else
  u64 words[4];
  std::memcpy(words, &vector, sizeof words);
  return (words[0] | words[1] | words[2] | words[3]) == 0;
#endif
}

// Four lanes from each of two places.
inline Vector read_halves(const std::byte* low, const std::byte* high) {
  using Half [[gnu::vector_size(sizeof(Vector) / 2)]] = u32;
  Half halves[2];
  std::memcpy(&halves[0], low, sizeof(Half));
  std::memcpy(&halves[1], high, sizeof(Half));
  return __builtin_shufflevector(halves[0], halves[1], 0, 1, 2, 3, 4, 5, 6, 7);
}

// Transposes the low halves of four vectors as a matrix, and the high halves as another.
inline void transpose_halves(Vector* rows) {
  Vector pairs[4];
  for (u32 i = 0; i < 2; ++i) {
    pairs[i] = __builtin_shufflevector(rows[2 * i], rows[2 * i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
    pairs[2 + i] =
        __builtin_shufflevector(rows[2 * i], rows[2 * i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
  }
  for (u32 i = 0; i < 4; i += 2) {
    rows[i] = __builtin_shufflevector(pairs[i], pairs[i + 1], 0, 1, 8, 9, 4, 5, 12, 13);
    rows[i + 1] = __builtin_shufflevector(pairs[i], pairs[i + 1], 2, 3, 10, 11, 6, 7, 14, 15);
  }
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

inline Plane select(LaneMask mask, const Plane& chosen, u32 other) {
  Plane plane;
  for (u32 i = 0; i < kChunks; ++i) {
    chunks(plane)[i] = select(mask >> kWidth * i, chunks(chosen)[i], splat(other));
  }
  return plane;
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

inline LaneMask lanes_holding(const Vector* chunks, u32 value) {
#ifdef __AVX2__
  const auto same = [&](u32 i) { return reinterpret_cast<__m256i>(chunks[i] == value); };
  const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(same(0), same(1)),
                                           _mm256_packs_epi32(same(2), same(3)));
  return _mm256_movemask_epi8(
      _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
#else
  LaneMask mask = 0;
  for (u32 i = 0; i < kChunks; ++i) mask |= bits(chunks[i] == value) << kWidth * i;
  return mask;
#endif
}

inline LaneMask lanes_holding(const Plane& plane, u32 value) {
  return lanes_holding(chunks(plane), value);
}

}  // namespace gridlock::machine::simd
