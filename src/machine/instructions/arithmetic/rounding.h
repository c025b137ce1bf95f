// Rounding in any direction and to any format, with the host left in round-to-nearest.
#pragma once

#include <bit>
#include <cmath>

#include "machine/instructions/arithmetic/arithmetic.h"

namespace gridlock::machine::arithmetic {

enum class Rounding : u8 { kNearestEven, kTowardZero, kDown, kUp, kNearestAway };

std::optional<Rounding> take_rounding(Decoder& decoder);  // .rn, .rz, .rm, .rp or .rna

// Unlike std::isnan, it is constexpr.
template <class T>
constexpr bool is_nan(T a) {
  return a != a;  // NOLINT(misc-redundant-expression)
}

// The quick way, for f32 results. Nothing here branches, so that loops over lanes vectorize.

// Whatever NaN went in, f32 arithmetic on the GPU gives this one.
constexpr float canonical(float a) { return is_nan(a) ? std::bit_cast<float>(0x7fffffff) : a; }

// .ftz: a subnormal becomes the zero of its sign.
constexpr float flush(float a) {
  const auto bits = std::bit_cast<u32>(a);
  return std::bit_cast<float>((bits & 0x7f800000) == 0 ? bits & 0x80000000 : bits);
}

// .sat: NaN and -0 become +0.
template <class T>
constexpr T clamp_to_unit(T a) {
  return a > 1 ? 1 : a > 0 ? a : 0;
}

// A real number: the nearest double, and what that leaves out.
struct Real {
  double nearest;
  double rest = 0;
};

constexpr Real exact_sum(double a, double b) {
  const double sum = a + b, from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

struct Truncated {
  u32 bits;     // of the float, rounded towards zero
  u32 inexact;  // 0 or 1
};

inline Truncated truncate_to_float(Real value) {
  const auto nearest = static_cast<float>(value.nearest);
  const double beyond =
      ((value.nearest - nearest) + value.rest) * std::copysign(1.0, value.nearest);
  const u32 too_large = beyond < 0 ? 1 : 0, too_small = beyond > 0 ? 1 : 0;
  return {std::bit_cast<u32>(nearest) - too_large, too_large | too_small};
}

// Towards zero, down or up.
inline float round_directed(Real value, Rounding rounding) {
  const auto [bits, inexact] = truncate_to_float(value);
  const u32 sign_that_grows = rounding == Rounding::kUp ? 0 : rounding == Rounding::kDown ? 1 : 2;
  return canonical(std::bit_cast<float>(bits + (bits >> 31 == sign_that_grows ? inexact : 0)));
}

// The result can be rounded again, to a narrower format, with no error from rounding twice.
inline float round_to_odd(Real value) {
  const auto [bits, inexact] = truncate_to_float(value);
  return std::bit_cast<float>(bits | inexact);
}

// The general way, one lane at a time.

struct Format {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;
};

constexpr Format kE4m3{4, 3, false}, kE5m2{5, 2}, kF16{5, 10}, kBf16{8, 7}, kTf32{8, 10},
    kF32{8, 23}, kF64{11, 52};

double value_in(Format format, u64 bits);
// With `finite`, what is too large gives the largest finite value.
u64 round_to(Format format, double value, Rounding rounding, bool finite = false);
u64 round_integer_to(Format format, s128 value, Rounding rounding);

double fma_rounded(double a, double b, double c, Rounding rounding);
double divide_rounded(double a, double b, Rounding rounding);
double sqrt_rounded(double a, Rounding rounding);

}  // namespace gridlock::machine::arithmetic
