// f16 and bf16 arithmetic, single and packed. It is done in f32, which has enough digits that a
// sum or product may be rounded twice.
#include "base/half_float.h"
#include "machine/instructions/arithmetic/formulas.h"

namespace gridlock::machine::arithmetic {
namespace {

float add(float a, float b) { return a + b; }
float subtract(float a, float b) { return a - b; }
float multiply(float a, float b) { return a * b; }
float absolute(float a) { return std::fabs(a); }
float negate(float a) { return -a; }
float fused_multiply_add(float a, float b, float c) {
  return round_to_odd(exact_sum(double{a} * b, c));
}

template <bool kMaximum, bool kNanWins, bool kXorSign>
float extreme(float a, float b) {
  return modified_extreme<kMaximum>(a, b, {kNanWins, kXorSign});
}

template <class>
using Word = u32;

template <auto f, bool kBrain, class... Words>
u32 in_half(Words... sources) {
  return kBrain ? float_to_bf16(f(bf16_to_float(sources)...))
                : float_to_f16(f(f16_to_float(sources)...));
}

bool is_brain(Type type) { return type == Type::kBf16 || type == Type::kBf16x2; }

template <auto f, class... Floats>
Handler handler_for(Type type, float (*)(Floats...)) {
  constexpr auto kF16 = in_half<f, false, Word<Floats>...>;
  constexpr auto kBf16 = in_half<f, true, Word<Floats>...>;
  if (ptx::size_of(type) == 2) return is_brain(type) ? lanewise<kBf16> : lanewise<kF16>;
  return is_brain(type) ? lanewise<on_both_halves<kBf16, Word<Floats>...>>
                        : lanewise<on_both_halves<kF16, Word<Floats>...>>;
}

// The modifiers work on the bits, so that one handler serves all four types.
struct Landmarks {
  u16 one;
  u16 infinity;  // also the mask of the exponent
};

constexpr u32 flush_half(u32 a, Landmarks marks) {
  return (a & marks.infinity) == 0 ? a & 0x8000 : a;
}
constexpr u32 rectify_half(u32 a, Landmarks) { return (a & 0x8000) != 0 ? 0 : a; }
constexpr u32 saturate_half(u32 a, Landmarks marks) {
  return a > marks.infinity ? 0 : std::min<u32>(a, marks.one);
}

template <auto f>
constexpr u32 modify(u32 packed, Landmarks marks) {
  return f(packed & 0xffff, marks) | f(packed >> 16, marks) << 16;
}

template <auto f>
void decode(Decoder& decoder) {
  constexpr std::size_t kSources = std::is_invocable_v<decltype(f), float>          ? 1
                                   : std::is_invocable_v<decltype(f), float, float> ? 2
                                                                                    : 3;
  require(decoder, decoder.operand_count() == kSources + 1);
  const Type type =
      take_type_among(decoder, {Type::kF16, Type::kF16x2, Type::kBf16, Type::kBf16x2});
  const u64 marks =
      to_immediate(is_brain(type) ? Landmarks{0x3f80, 0x7f80} : Landmarks{0x3c00, 0x7c00});
  decoder.take_one_of({"rn", "approx"});
  const bool flushes = decoder.take("ftz");

  std::vector<Typed> sources;
  for (std::size_t i = 1; i <= kSources; ++i) {
    const Typed source{decoder.operand(i), type};
    sources.push_back(flushes ? compute(decoder, lanewise<modify<flush_half>>, type, {source},
                                        Flow::kComputes, marks)
                              : source);
  }
  Handler run = handler_for<f>(type, f);
  const auto then = [&](Handler next) {
    sources = {compute(decoder, std::exchange(run, next), type, sources, Flow::kComputes, marks)};
  };
  if (flushes) then(lanewise<modify<flush_half>>);
  if (decoder.take("sat")) then(lanewise<modify<saturate_half>>);
  if (decoder.take("relu")) then(lanewise<modify<rectify_half>>);
  decoder.emit(run, {{decoder.operand(0), type}}, sources, Flow::kComputes, marks);
}

template <bool kMaximum>
void decode_extreme(Decoder& decoder) {
  const auto [nan_wins, xor_sign] = take_extreme_modifiers(decoder);
  if (nan_wins && xor_sign) return decode<extreme<kMaximum, true, true>>(decoder);
  if (nan_wins) return decode<extreme<kMaximum, true, false>>(decoder);
  if (xor_sign) return decode<extreme<kMaximum, false, true>>(decoder);
  decode<float_extreme<float, kMaximum>>(decoder);
}

constexpr std::string_view kSaturating = "f16, bf16 and their pairs; .ftz, .sat";
constexpr std::string_view kFlushing = "f16, bf16 and their pairs; .ftz";
constexpr std::string_view kExtreme = "f16, bf16 and their pairs; .ftz, .NaN, .xorsign.abs";
constexpr std::string_view kApproximate = ".approx on f16, bf16 and their pairs";

constexpr InstructionForm kForms[] = {
    {Opcode::kAdd, decode<add>, kSaturating, on_halves},
    {Opcode::kSub, decode<subtract>, kSaturating, on_halves},
    {Opcode::kMul, decode<multiply>, kSaturating, on_halves},
    {Opcode::kFma, decode<fused_multiply_add>, "f16, bf16 and their pairs; .ftz, .sat, .relu",
     on_halves},
    {Opcode::kAbs, decode<absolute>, kFlushing, on_halves},
    {Opcode::kNeg, decode<negate>, kFlushing, on_halves},
    {Opcode::kMin, decode_extreme<false>, kExtreme, on_halves},
    {Opcode::kMax, decode_extreme<true>, kExtreme, on_halves},
    {Opcode::kEx2, decode<power_of_two>, kApproximate, on_halves},
    {Opcode::kTanh, decode<hyperbolic_tangent>, kApproximate, on_halves},
};

template <auto f, Primitive kPrimitive>
void add_formulas(Formulas& formulas) {
  for (const bool is_bf16 : {false, true}) {
    const auto single = [is_bf16](Lanes a, Lanes b) {
      return formula::narrow_to_half(native::apply<kPrimitive>(formula::widen_half(a, is_bf16),
                                                               formula::widen_half(b, is_bf16)),
                                     is_bf16);
    };
    formulas.emplace_back(handler_for<f>(is_bf16 ? Type::kBf16 : Type::kF16, f), single);
    formulas.emplace_back(
        handler_for<f>(is_bf16 ? Type::kBf16x2 : Type::kF16x2, f),
        [single](Lanes a, Lanes b) { return single(a, b) | single(a >> 16, b >> 16) << 16; });
  }
}

}  // namespace

Forms half_forms() { return kForms; }

Formulas half_formulas() {
  Formulas formulas;
  add_formulas<add, Primitive::kFloatAdd>(formulas);
  add_formulas<subtract, Primitive::kFloatSubtract>(formulas);
  add_formulas<multiply, Primitive::kFloatMultiply>(formulas);
  return formulas;
}

}  // namespace gridlock::machine::arithmetic
