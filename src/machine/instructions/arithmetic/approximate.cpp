// The .approx instructions. They keep within PTX's bounds, but don't give the GPU's last bits.
#include <limits>

#include "machine/instructions/arithmetic/formulas.h"

namespace gridlock::machine::arithmetic {
namespace {

template <class T>
T reciprocal(T a) {
  return 1 / a;
}

template <class T>
T reciprocal_root(T a) {
  return 1 / std::sqrt(a);
}

float square_root(float a) { return std::sqrt(a); }
float sine(float a) { return std::sin(a); }
float cosine(float a) { return std::cos(a); }
float divide_full(float a, float b) { return a / b; }

// The GPU multiplies by a reciprocal, which for a huge divisor is flushed to zero.
float divide_approximately(float a, float b) {
  return a / (std::fabs(b) > 0x1p126F ? b * std::numeric_limits<float>::infinity() : b);
}

// The host's log2 would not vectorize.
float logarithm(float a) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const bool subnormal = a < std::numeric_limits<float>::min();
  const auto bits = std::bit_cast<u32>(subnormal ? a * 0x1p24F : a);
  // a = m * 2^exponent, with m between sqrt(1/2) and sqrt(2).
  const s32 exponent = static_cast<s32>(bits - std::bit_cast<u32>(0.70710678F)) >> 23;
  const auto m = std::bit_cast<float>(bits - (static_cast<u32>(exponent) << 23));
  // The series of 2 atanh(x) / ln 2.
  const float x = (m - 1) / (m + 1), square = x * x;
  const float series =
      x * (2.8853901F +
           square * (0.96179669F +
                     square * (0.57707802F + square * (0.41219858F + square * 0.32059890F))));
  const float finite = static_cast<float>(exponent - (subnormal ? 24 : 0)) + series;
  const float special = a == 0 ? -kInfinity : a < 0 ? std::numeric_limits<float>::quiet_NaN() : a;
  return a > 0 && a < kInfinity ? finite : special;
}

// .approx.ftz.f64 reads and writes only the upper word.
template <auto f>
Halves on_upper_word(Halves a) {
  const auto flush_upper = [](u32 word) {
    return (word & 0x7ff00000) == 0 ? word & 0x80000000 : word;
  };
  const double source = std::bit_cast<double>(u64{flush_upper(a.high)} << 32);
  const double result = f(source);
  const u32 rounded = split(std::bit_cast<u64>(result) + 0x80000000).high;
  return {0, is_nan(result) ? 0x7fffffff : flush_upper(rounded)};
}

template <auto f>
void decode_f32(Decoder& decoder) {
  require(decoder, decoder.take("approx"));
  emit_uniform(decoder, take_f32_handler<f>(decoder), take_type_among(decoder, {Type::kF32}), 1);
}

template <auto f32, auto f64>
void decode_f32_or_f64(Decoder& decoder) {
  if (!decoder.take("f64")) return decode_f32<f32>(decoder);
  require(decoder, decoder.take("approx"));
  emit_uniform(decoder, decoder.take("ftz") ? lanewise<on_upper_word<f64>> : lanewise<f64>,
               Type::kF64, 1);
}

void decode_div(Decoder& decoder) {
  const bool full = decoder.take_one_of({"approx", "full"}) == 1;
  emit_uniform(decoder,
               full ? take_f32_handler<divide_full>(decoder)
                    : take_f32_handler<divide_approximately>(decoder),
               take_type_among(decoder, {Type::kF32}), 2);
}

constexpr std::string_view kSingle = ".approx on f32; .ftz";
constexpr std::string_view kBoth = ".approx on f32, f64; .ftz";

constexpr InstructionForm kForms[] = {
    {Opcode::kDiv, decode_div, ".approx and .full on f32; .ftz", approximates},
    {Opcode::kRcp, decode_f32_or_f64<reciprocal<float>, reciprocal<double>>, kBoth, approximates},
    {Opcode::kRsqrt, decode_f32_or_f64<reciprocal_root<float>, reciprocal_root<double>>, kBoth},
    {Opcode::kSqrt, decode_f32<square_root>, kSingle, approximates},
    {Opcode::kSin, decode_f32<sine>, kSingle},
    {Opcode::kCos, decode_f32<cosine>, kSingle},
    {Opcode::kLg2, decode_f32<logarithm>, kSingle},
    {Opcode::kEx2, decode_f32<power_of_two>, kSingle, approximates},
    {Opcode::kTanh, decode_f32<hyperbolic_tangent>, ".approx on f32", approximates},
};

}  // namespace

Forms approximate_forms() { return kForms; }

Formulas approximate_formulas() {
  using formula::add_f32;
  constexpr auto kRoot = native::apply<Primitive::kFloatRoot, Lanes>;
  Formulas formulas;
  add_f32<reciprocal<float>>(formulas, formula::reciprocal);
  add_f32<reciprocal_root<float>>(
      formulas, +[](Lanes a) { return formula::reciprocal(kRoot(a)); });
  add_f32<square_root>(formulas, kRoot);
  add_f32<divide_full>(formulas, formula::binary<Primitive::kFloatDivide>);
  return formulas;
}

}  // namespace gridlock::machine::arithmetic
