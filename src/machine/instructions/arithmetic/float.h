// What the families of f32, f64 and half instructions share.
#pragma once

#include "machine/instructions/arithmetic/rounding.h"

namespace gridlock::machine::arithmetic {

// `f` as the GPU gives it in f32: with its one NaN, and under .ftz with no subnormals in or out.
template <auto f, bool kFlushes, class... Floats>
constexpr float in_f32(Floats... sources) {
  return kFlushes ? flush(canonical(f(flush(sources)...))) : canonical(f(sources...));
}

// Takes .ftz, and gives the handler for `f` on floats.
template <auto f, class... Floats>
Handler take_f32_handler(Decoder& decoder, float (*)(Floats...)) {
  return decoder.take("ftz") ? lanewise<in_f32<f, true, Floats...>>
                             : lanewise<in_f32<f, false, Floats...>>;
}
template <auto f>
Handler take_f32_handler(Decoder& decoder) {
  return take_f32_handler<f>(decoder, f);
}

// min and max: -0 is below +0, and a NaN loses to a number.
template <class T, bool kMaximum>
constexpr T float_extreme(T a, T b) {
  using Bits = std::conditional_t<sizeof(T) == 8, u64, u32>;
  const Bits x = std::bit_cast<Bits>(a), y = std::bit_cast<Bits>(b);
  const T if_equal = std::bit_cast<T>(kMaximum ? x & y : x | y);
  const T rival = is_nan(b) ? a : b;
  const T if_unequal = (kMaximum ? a > b : a < b) ? a : rival;
  return a == b ? if_equal : if_unequal;
}

struct ExtremeModifiers {
  bool nan_wins;  // .NaN
  bool xor_sign;  // .xorsign.abs
};

inline ExtremeModifiers take_extreme_modifiers(Decoder& decoder) {
  return {decoder.take("NaN"), decoder.take("xorsign") && decoder.take("abs")};
}

template <bool kMaximum>
constexpr float modified_extreme(float a, float b, ExtremeModifiers modifiers) {
  const u32 x = std::bit_cast<u32>(a), y = std::bit_cast<u32>(b);
  const u32 sign = u32{modifiers.xor_sign} << 31;
  const float chosen = float_extreme<float, kMaximum>(std::bit_cast<float>(x & ~sign),
                                                      std::bit_cast<float>(y & ~sign));
  const u32 nan = mask_if(is_nan(a) || is_nan(b)) & -u32{modifiers.nan_wins};
  return canonical(std::bit_cast<float>(std::bit_cast<u32>(chosen) | ((x ^ y) & sign) | nan));
}

// Within 1 ulp. The host's exp2 would not vectorize.
constexpr float power_of_two(float a) {
  const float bounded = a > 130 ? 130 : a < -152 ? -152 : a;
  constexpr float kRounder = 0x1.8p23F;  // adding it leaves the nearest integer in the low bits
  const float shifted = bounded + kRounder;
  const float x = bounded - (shifted - kRounder);
  // The series of e^(x ln 2).
  const float series =
      1 + x * (0.69314718F +
               x * (0.24022651F +
                    x * (0.055504109F +
                         x * (0.0096181291F +
                              x * (0.0013333558F + x * (0.00015403530F + x * 0.000015252734F))))));
  // In two steps, so that each factor is a normal float.
  const u32 exponents = std::bit_cast<u32>(shifted) - std::bit_cast<u32>(kRounder) + 2 * 127;
  return series * std::bit_cast<float>(exponents / 2 << 23) *
         std::bit_cast<float>((exponents - exponents / 2) << 23);
}
static_assert(power_of_two(-149) == 0x1p-149F && power_of_two(3) == 8);

// Within 2^-22 of the result.
inline float hyperbolic_tangent(float a) {
  const float square = a * a;
  const float series =
      a * (1 + square * (-1.0F / 3 +
                         square * (2.0F / 15 + square * (-17.0F / 315 + square * (62.0F / 2835)))));
  const float decay = power_of_two(-2.8853901F * std::fabs(a));  // e^-2|a|
  return square < 0.0625F ? series : std::copysign((1 - decay) / (1 + decay), a);
}

}  // namespace gridlock::machine::arithmetic
