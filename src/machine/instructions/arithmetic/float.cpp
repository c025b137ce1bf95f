// f32 and f64 arithmetic, as IEEE 754 defines it.
#include "machine/instructions/arithmetic/float.h"

#include "machine/instructions/arithmetic/formulas.h"

namespace gridlock::machine::arithmetic {
namespace {

// An operation has three forms: to nearest, and in the other directions for f32 and for f64. For
// f32, a double holds a product exactly, and is never so near a quotient or root as to hide it.

struct FusedMultiplyAdd {
  static constexpr std::size_t kSources = 3;
  template <class T>
  static T nearest(T a, T b, T c) {
    return std::fma(a, b, c);
  }
  static float directed(float a, float b, float c, Rounding rounding) {
    // Rounding down makes an exact zero negative.
    const double sign = rounding == Rounding::kDown ? -1 : 1;
    const Real sum = exact_sum(sign * a * b, sign * c);
    return round_directed({sign * sum.nearest, sign * sum.rest}, rounding);
  }
  static double directed_64(double a, double b, double c, Rounding rounding) {
    return fma_rounded(a, b, c, rounding);
  }
};

template <int kSign>
struct Add {
  static constexpr std::size_t kSources = 2;
  template <class T>
  static T nearest(T a, T b) {
    return kSign > 0 ? a + b : a - b;
  }
  static float directed(float a, float b, Rounding rounding) {
    return FusedMultiplyAdd::directed(b, kSign, a, rounding);
  }
  static double directed_64(double a, double b, Rounding rounding) {
    return fma_rounded(b, kSign, a, rounding);
  }
};

struct Multiply {
  static constexpr std::size_t kSources = 2;
  template <class T>
  static T nearest(T a, T b) {
    return a * b;
  }
  static float directed(float a, float b, Rounding rounding) {
    return round_directed({double{a} * b}, rounding);
  }
  static double directed_64(double a, double b, Rounding rounding) {
    return fma_rounded(a, b, std::copysign(0.0, a * b), rounding);
  }
};

struct Divide {
  static constexpr std::size_t kSources = 2;
  template <class T>
  static T nearest(T a, T b) {
    return a / b;
  }
  static float directed(float a, float b, Rounding rounding) {
    return round_directed({double{a} / b}, rounding);
  }
  static double directed_64(double a, double b, Rounding rounding) {
    return divide_rounded(a, b, rounding);
  }
};

struct Reciprocal {
  static constexpr std::size_t kSources = 1;
  template <class T>
  static T nearest(T a) {
    return 1 / a;
  }
  static float directed(float a, Rounding rounding) { return Divide::directed(1, a, rounding); }
  static double directed_64(double a, Rounding rounding) { return divide_rounded(1, a, rounding); }
};

struct SquareRoot {
  static constexpr std::size_t kSources = 1;
  template <class T>
  static T nearest(T a) {
    return std::sqrt(a);
  }
  static float directed(float a, Rounding rounding) {
    return round_directed({std::sqrt(double{a})}, rounding);
  }
  static double directed_64(double a, Rounding rounding) { return sqrt_rounded(a, rounding); }
};

template <class T>
T absolute(T a) {
  return std::fabs(a);
}

template <class T>
T negate(T a) {
  return -a;
}

constexpr u32 copy_sign(u32 sign, u32 magnitude) {
  return (sign & 0x80000000) | (magnitude & 0x7fffffff);
}
constexpr Halves copy_sign_64(Halves sign, Halves magnitude) {
  return {magnitude.low, copy_sign(sign.high, magnitude.high)};
}

Type take_float(Decoder& decoder) { return take_type_among(decoder, {Type::kF32, Type::kF64}); }

// Emits `run`, with any .ftz and .sat that are still left as operations of their own.
void emit_f32(Decoder& decoder, Handler run, std::size_t source_count, u64 immediate = 0) {
  constexpr Type kType = Type::kF32;
  require(decoder, decoder.operand_count() == source_count + 1);
  const bool flushes = decoder.take("ftz");
  std::vector<Typed> sources;
  for (std::size_t i = 1; i <= source_count; ++i) {
    const Typed source{decoder.operand(i), kType};
    sources.push_back(flushes ? compute(decoder, lanewise<flush>, kType, {source}) : source);
  }
  const auto then = [&](Handler next) {
    sources = {
        compute(decoder, std::exchange(run, next), kType, sources, Flow::kComputes, immediate)};
  };
  if (flushes) then(lanewise<flush>);
  if (decoder.take("sat")) then(lanewise<clamp_to_unit<float>>);
  decoder.emit(run, {{decoder.operand(0), kType}}, sources, Flow::kComputes, immediate);
}

template <class Operation>
void decode_rounded(Decoder& decoder) {
  const Rounding rounding = take_rounding(decoder).value_or(Rounding::kNearestEven);
  require(decoder, rounding != Rounding::kNearestAway);
  const bool nearest = rounding == Rounding::kNearestEven;
  if (take_float(decoder) == Type::kF64) {
    emit_uniform(
        decoder,
        nearest ? lanewise<Operation::template nearest<double>> : lanewise<Operation::directed_64>,
        Type::kF64, Operation::kSources, Flow::kComputes, to_immediate(rounding));
  } else {
    emit_f32(decoder,
             nearest ? take_f32_handler<Operation::template nearest<float>>(decoder)
                     : lanewise<Operation::directed>,
             Operation::kSources, to_immediate(rounding));
  }
}

template <auto f32, auto f64>
void decode_exact(Decoder& decoder) {
  const Type type = take_float(decoder);
  emit_uniform(decoder, type == Type::kF64 ? lanewise<f64> : take_f32_handler<f32>(decoder), type,
               1);
}

template <bool kMaximum>
void decode_extreme(Decoder& decoder) {
  if (take_float(decoder) == Type::kF64) {
    return emit_uniform(decoder, lanewise<float_extreme<double, kMaximum>>, Type::kF64, 2);
  }
  const u64 modifiers = to_immediate(take_extreme_modifiers(decoder));
  emit_f32(decoder,
           modifiers == 0 ? take_f32_handler<float_extreme<float, kMaximum>>(decoder)
                          : lanewise<modified_extreme<kMaximum>>,
           2, modifiers);
}

void decode_copysign(Decoder& decoder) {
  const Type type = take_float(decoder);
  emit_uniform(decoder, type == Type::kF64 ? lanewise<copy_sign_64> : lanewise<copy_sign>, type, 2,
               Flow::kMoves);
}

constexpr std::string_view kSaturating = "f32, f64; all roundings, .ftz, .sat";
constexpr std::string_view kRounded = "f32, f64; all roundings, .ftz";
constexpr std::string_view kExtreme = "f32, f64; .ftz, .NaN, .xorsign.abs";

constexpr InstructionForm kForms[] = {
    {Opcode::kAdd, decode_rounded<Add<1>>, kSaturating, on_floats},
    {Opcode::kSub, decode_rounded<Add<-1>>, kSaturating, on_floats},
    {Opcode::kMul, decode_rounded<Multiply>, kSaturating, on_floats},
    {Opcode::kFma, decode_rounded<FusedMultiplyAdd>, kSaturating, on_floats},
    {Opcode::kMad, decode_rounded<FusedMultiplyAdd>, kSaturating, on_floats},
    {Opcode::kDiv, decode_rounded<Divide>, kRounded, on_floats},
    {Opcode::kRcp, decode_rounded<Reciprocal>, kRounded, on_floats},
    {Opcode::kSqrt, decode_rounded<SquareRoot>, kRounded, on_floats},
    {Opcode::kAbs, decode_exact<absolute<float>, absolute<double>>, "f32, f64; .ftz", on_floats},
    {Opcode::kNeg, decode_exact<negate<float>, negate<double>>, "f32, f64; .ftz", on_floats},
    {Opcode::kMin, decode_extreme<false>, kExtreme, on_floats},
    {Opcode::kMax, decode_extreme<true>, kExtreme, on_floats},
    {Opcode::kCopysign, decode_copysign, "f32, f64"},
};

template <bool kMaximum>
Lanes extreme_formula(Lanes a, Lanes b) {
  using enum Primitive;
  const Lanes wins = kMaximum ? native::apply<kFloatLess>(b, a) : native::apply<kFloatLess>(a, b);
  return choose(native::apply<kFloatEqual>(a, b), kMaximum ? a & b : a | b,
                choose(wins | formula::is_nan(b), a, b));
}

}  // namespace

Forms float_forms() { return kForms; }

Formulas float_formulas() {
  using enum Primitive;
  using formula::add_f32;
  using formula::binary;
  Formulas formulas;
  add_f32<Add<1>::nearest<float>>(formulas, binary<kFloatAdd>);
  add_f32<Add<-1>::nearest<float>>(formulas, binary<kFloatSubtract>);
  add_f32<Multiply::nearest<float>>(formulas, binary<kFloatMultiply>);
  add_f32<Divide::nearest<float>>(formulas, binary<kFloatDivide>);
  add_f32<FusedMultiplyAdd::nearest<float>>(formulas,
                                            native::apply<kFloatFma, Lanes, Lanes, Lanes>);
  add_f32<Reciprocal::nearest<float>>(formulas, formula::reciprocal);
  add_f32<SquareRoot::nearest<float>>(formulas, native::apply<kFloatRoot, Lanes>);
  add_f32<absolute<float>>(
      formulas, +[](Lanes a) { return a & 0x7fffffff; });
  add_f32<negate<float>>(
      formulas, +[](Lanes a) { return a ^ 0x80000000; });
  add_f32<float_extreme<float, false>>(formulas, extreme_formula<false>);
  add_f32<float_extreme<float, true>>(formulas, extreme_formula<true>);
  return formulas;
}

}  // namespace gridlock::machine::arithmetic
