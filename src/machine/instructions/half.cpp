// f16 and bf16 arithmetic, single and packed. It is done in f32, which has enough digits that a
// sum or product may be rounded twice.
#include "base/half_float.h"
#include "machine/instructions/float.h"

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
void decode(Decoding& decoding) {
  constexpr std::size_t kSources = std::is_invocable_v<decltype(f), float>          ? 1
                                   : std::is_invocable_v<decltype(f), float, float> ? 2
                                                                                    : 3;
  require(decoding, decoding.operand_count() == kSources + 1);
  const Type type =
      take_type_among(decoding, {Type::kF16, Type::kF16x2, Type::kBf16, Type::kBf16x2});
  const u64 marks =
      to_immediate(is_brain(type) ? Landmarks{0x3f80, 0x7f80} : Landmarks{0x3c00, 0x7c00});
  decoding.take_one_of({"rn", "approx"});
  const bool flushes = decoding.take("ftz");

  std::vector<Typed> sources;
  for (std::size_t i = 1; i <= kSources; ++i) {
    const Typed source{decoding.operand(i), type};
    sources.push_back(flushes ? compute(decoding, lanewise<modify<flush_half>>, type, {source},
                                        Flow::kComputes, marks)
                              : source);
  }
  Handler run = handler_for<f>(type, f);
  const auto then = [&](Handler next) {
    sources = {compute(decoding, std::exchange(run, next), type, sources, Flow::kComputes, marks)};
  };
  if (flushes) then(lanewise<modify<flush_half>>);
  if (decoding.take("sat")) then(lanewise<modify<saturate_half>>);
  if (decoding.take("relu")) then(lanewise<modify<rectify_half>>);
  decoding.emit(run, {{decoding.operand(0), type}}, sources, Flow::kComputes, marks);
}

template <bool kMaximum>
void decode_extreme(Decoding& decoding) {
  const auto [nan_wins, xor_sign] = take_extreme_modifiers(decoding);
  if (nan_wins && xor_sign) return decode<extreme<kMaximum, true, true>>(decoding);
  if (nan_wins) return decode<extreme<kMaximum, true, false>>(decoding);
  if (xor_sign) return decode<extreme<kMaximum, false, true>>(decoding);
  decode<float_extreme<float, kMaximum>>(decoding);
}

constexpr std::string_view kSaturating = "f16, bf16 and their pairs; .ftz, .sat";
constexpr std::string_view kFlushing = "f16, bf16 and their pairs; .ftz";
constexpr std::string_view kExtreme = "f16, bf16 and their pairs; .ftz, .NaN, .xorsign.abs";
constexpr std::string_view kApproximate = ".approx on f16, bf16 and their pairs";

constexpr InstructionForm kForms[] = {
    {"add", decode<add>, kSaturating, on_halves},
    {"sub", decode<subtract>, kSaturating, on_halves},
    {"mul", decode<multiply>, kSaturating, on_halves},
    {"fma", decode<fused_multiply_add>, "f16, bf16 and their pairs; .ftz, .sat, .relu", on_halves},
    {"abs", decode<absolute>, kFlushing, on_halves},
    {"neg", decode<negate>, kFlushing, on_halves},
    {"min", decode_extreme<false>, kExtreme, on_halves},
    {"max", decode_extreme<true>, kExtreme, on_halves},
    {"ex2", decode<power_of_two>, kApproximate, on_halves},
    {"tanh", decode<hyperbolic_tangent>, kApproximate, on_halves},
};

}  // namespace

Forms half_forms() { return kForms; }

}  // namespace gridlock::machine::arithmetic
