// Integer arithmetic.
#include <algorithm>

#include "machine/instructions/arithmetic/formulas.h"

namespace gridlock::machine::arithmetic {
namespace {

// Results that wrap are the same for both signs. They are computed as u32, Halves or, to be cut to
// 16 bits, with u16 for T.

template <class T>
constexpr T add(T a, T b) {
  return a + b;
}
template <>
constexpr Halves add(Halves a, Halves b) {
  const u32 low = a.low + b.low;
  return {low, a.high + b.high - mask_if(low < a.low)};
}

template <class T>
constexpr T subtract(T a, T b) {
  return a - b;
}
template <>
constexpr Halves subtract(Halves a, Halves b) {
  return {a.low - b.low, a.high - b.high + mask_if(a.low < b.low)};
}

template <class T>
constexpr T negate(T a) {
  return subtract(T{}, a);
}

template <class T>
constexpr T multiply_high(T a, T b) {
  using Signed =
      std::conditional_t<sizeof(T) == 8, s128, std::conditional_t<sizeof(T) == 4, s64, s32>>;
  using Unsigned =
      std::conditional_t<sizeof(T) == 8, u128, std::conditional_t<sizeof(T) == 4, u64, u32>>;
  using Wide = std::conditional_t<std::is_signed_v<T>, Signed, Unsigned>;
  return static_cast<T>(Wide{a} * Wide{b} >> 8 * sizeof(T));
}

template <class T>
constexpr T multiply(T a, T b) {
  return u32{a} * u32{b};
}
template <>
constexpr Halves multiply(Halves a, Halves b) {
  return {a.low * b.low, multiply_high(a.low, b.low) + a.low * b.high + a.high * b.low};
}

template <class T>
using Widened = std::conditional_t<sizeof(T) == 4, Halves, u32>;

template <class T>
constexpr Widened<T> multiply_wide(T a, T b) {
  if constexpr (sizeof(T) == 4) {
    return split(static_cast<u64>(a) * static_cast<u64>(b));
  } else {
    return static_cast<u32>(a) * static_cast<u32>(b);
  }
}

template <class T>
constexpr T multiply_add(T a, T b, T c) {
  return add(multiply(a, b), c);
}

template <class T>
constexpr Widened<T> multiply_wide_add(T a, T b, Widened<T> c) {
  return add(multiply_wide(a, b), c);
}

// Most wide products scale an index to bytes, by a power of two. A shift is four times quicker.
enum class Scale : u32 {};  // from 1 to 30

template <class T>
constexpr Halves scale_wide(T a, Scale scale) {
  const auto places = static_cast<u32>(scale);
  return {static_cast<u32>(a) << places, static_cast<u32>(a >> (32 - places))};
}

template <class T>
constexpr Halves scale_wide_add(T a, Halves c, Scale scale) {
  return add(scale_wide(a, scale), c);
}

constexpr u32 add_three(u32 a, u32 b, u32 c) { return a + b + c; }

constexpr s32 add_saturating(s32 a, s32 b) {
  return std::clamp<s64>(s64{a} + b, INT32_MIN, INT32_MAX);
}
constexpr s32 subtract_saturating(s32 a, s32 b) {
  return std::clamp<s64>(s64{a} - b, INT32_MIN, INT32_MAX);
}

template <class T, u32 kShift>
constexpr u32 multiply_24(u32 a, u32 b) {
  constexpr bool kSigned = std::is_signed_v<T>;
  return packed_element(a, 24, 0, kSigned) * packed_element(b, 24, 0, kSigned) >> kShift;
}

// Division by zero gives all ones, as on the GPU.
template <class T>
constexpr T divide(T a, T b) {
  const bool negates = std::is_signed_v<T> && b == static_cast<T>(-1);  // the lowest value wraps
  const T divisor = b == 0 || negates ? 1 : b;
  T quotient;
  if constexpr (sizeof(T) == 8) {
    quotient = a / divisor;
  } else {
    // Exact, and unlike integer division it is a vector instruction.
    quotient = static_cast<T>(static_cast<double>(a) / static_cast<double>(divisor));
  }
  return b == 0 ? -1 : negates ? -static_cast<std::make_unsigned_t<T>>(a) : quotient;
}

template <class T>
constexpr T remainder(T a, T b) {
  using Unsigned = std::conditional_t<sizeof(T) == 8, u64, u32>;
  return b == 0 ? -1 : a - static_cast<Unsigned>(divide(a, b)) * static_cast<Unsigned>(b);
}
static_assert(divide(INT32_MIN, -1) == INT32_MIN && remainder(-7, 2) == -1);

template <class T>
constexpr T absolute(T a) {
  return a < 0 ? -static_cast<std::make_unsigned_t<T>>(a) : a;
}

template <class T, bool kMaximum>
constexpr T extreme(T a, T b) {
  return kMaximum ? std::max(a, b) : std::min(a, b);
}

template <class T>
constexpr T absolute_difference_add(T a, T b, T c) {
  using Unsigned = std::make_unsigned_t<T>;
  return static_cast<Unsigned>(c) + static_cast<Unsigned>(std::max(a, b)) - std::min(a, b);
}

struct DotProduct {
  bool a_signed;
  bool b_signed;
  u8 first_b;
};

template <u32 kTerms>
constexpr u32 dot_product(u32 a, u32 b, u32 c, DotProduct dot) {
  const auto element = [](u32 packed, u32 bits, u32 index, bool is_signed) {
    const u32 sign = is_signed ? 1U << (bits - 1) : 0;
    return ((packed >> bits * index & ((1U << bits) - 1)) ^ sign) - sign;
  };
  for (u32 i = 0; i < kTerms; ++i) {
    c += element(a, 32 / kTerms, i, dot.a_signed) * element(b, 8, dot.first_b + i, dot.b_signed);
  }
  return c;
}

bool is_packed(Type type) { return type == Type::kU16x2 || type == Type::kS16x2; }

Type take_integer(Decoder& decoder) {
  return take_type_among(decoder,
                         {Type::kU16, Type::kU32, Type::kU64, Type::kS16, Type::kS32, Type::kS64});
}

Type take_32_bits(Decoder& decoder) { return take_type_among(decoder, {Type::kU32, Type::kS32}); }

void emit_saturating(Decoder& decoder, Handler run) {
  emit_uniform(decoder, run, take_type_among(decoder, {Type::kS32}), 2);
}

void decode_add(Decoder& decoder) {
  if (decoder.take("sat")) return emit_saturating(decoder, lanewise<add_saturating>);
  const Type type = decoder.take_type();
  const Handler run = is_packed(type) ? lanewise<on_both_halves<add<u16>, u32, u32>>
                                      : by_size(decoder, type, lanewise<add<u16>>,
                                                lanewise<add<u32>>, lanewise<add<Halves>>);
  emit_uniform(decoder, run, type, 2);
  if (is_packed(type)) return;
  decoder.mark_as_sum();
  if (ptx::size_of(type) == 4) decoder.fuses_into(lanewise<add_three>);
}

void decode_sub(Decoder& decoder) {
  if (decoder.take("sat")) return emit_saturating(decoder, lanewise<subtract_saturating>);
  const Type type = take_integer(decoder);
  const Handler run = by_size(decoder, type, lanewise<subtract<u16>>, lanewise<subtract<u32>>,
                              lanewise<subtract<Halves>>);
  emit_uniform(decoder, run, type, 2);
}

void decode_neg(Decoder& decoder) {
  const Type type = take_integer(decoder);
  const Handler run = by_size(decoder, type, lanewise<negate<u16>>, lanewise<negate<u32>>,
                              lanewise<negate<Halves>>);
  emit_uniform(decoder, run, type, 1);
}

Handler high_multiplier(const Decoder& decoder, Type type) {
  return for_integer(decoder, type, []<class T>(T) { return lanewise<multiply_high<T>>; });
}

template <bool kAdds>
void emit_scaling(Decoder& decoder, Type type, u32 places) {
  const Handler of_signed = kAdds ? lanewise<scale_wide_add<s32>> : lanewise<scale_wide<s32>>;
  const Handler of_unsigned = kAdds ? lanewise<scale_wide_add<u32>> : lanewise<scale_wide<u32>>;
  std::vector<Typed> sources{{decoder.operand(1), type}};
  if (kAdds) sources.push_back({decoder.operand(3), Type::kB64});
  decoder.emit(ptx::is_signed(type) ? of_signed : of_unsigned, {{decoder.operand(0), Type::kB64}},
               sources, Flow::kComputes, places);
  if (kAdds) return;
  decoder.fuses_into(ptx::is_signed(type) ? lanewise<scale_wide_add<s32>>
                                          : lanewise<scale_wide_add<u32>>);
}

// mul.wide, or with kAdds mad.wide.
template <bool kAdds>
void decode_wide(Decoder& decoder, Type type) {
  require(decoder, ptx::size_of(type) < 8);
  const u64 factor = literal_at(decoder, 2).value_or(0);
  if (ptx::size_of(type) == 4 && std::has_single_bit(factor) && factor > 1 && factor <= 1U << 30) {
    return emit_scaling<kAdds>(decoder, type, std::countr_zero(factor));
  }
  const Handler run = for_integer(decoder, type, []<class T>(T) -> Handler {
    if constexpr (sizeof(T) == 8) {
      return nullptr;
    } else if constexpr (kAdds) {
      return lanewise<multiply_wide_add<T>>;
    } else {
      return lanewise<multiply_wide<T>>;
    }
  });
  const Type wide = ptx::size_of(type) == 4 ? Type::kB64 : Type::kB32;
  if (kAdds) return emit(decoder, run, {wide, type, type, wide});
  emit(decoder, run, {wide, type, type});
  if (ptx::size_of(type) != 4) return;
  decoder.fuses_into(ptx::is_signed(type) ? lanewise<multiply_wide_add<s32>>
                                          : lanewise<multiply_wide_add<u32>>);
}

void decode_mul(Decoder& decoder) {
  const Type type = take_integer(decoder);
  if (decoder.take("wide")) return decode_wide<false>(decoder, type);
  if (decoder.take("hi")) return emit_uniform(decoder, high_multiplier(decoder, type), type, 2);
  require(decoder, decoder.take("lo"));
  const Handler run = by_size(decoder, type, lanewise<multiply<u16>>, lanewise<multiply<u32>>,
                              lanewise<multiply<Halves>>);
  emit_uniform(decoder, run, type, 2);
  if (ptx::size_of(type) == 4) decoder.fuses_into(lanewise<multiply_add<u32>>);
}

// The rare multiply-adds are a multiplication and an addition.
void emit_product_then_sum(Decoder& decoder, Handler multiplier, Type type) {
  const Typed product =
      compute(decoder, multiplier, type, {{decoder.operand(1), type}, {decoder.operand(2), type}});
  lower(decoder, (decoder.take("sat") ? "add.sat." : "add.") + std::string(ptx::name_of(type)),
        {decoder.operand(0), product.operand, decoder.operand(3)});
}

void decode_mad(Decoder& decoder) {
  const Type type = take_integer(decoder);
  if (decoder.take("wide")) return decode_wide<true>(decoder, type);
  if (decoder.take("hi"))
    return emit_product_then_sum(decoder, high_multiplier(decoder, type), type);
  require(decoder, decoder.take("lo"));
  const Handler run = by_size(decoder, type, lanewise<multiply_add<u16>>,
                              lanewise<multiply_add<u32>>, lanewise<multiply_add<Halves>>);
  emit_uniform(decoder, run, type, 3);
}

Handler take_multiplier_24(Decoder& decoder, Type type) {
  const bool is_signed = ptx::is_signed(type);
  if (decoder.take("hi"))
    return is_signed ? lanewise<multiply_24<s32, 16>> : lanewise<multiply_24<u32, 16>>;
  require(decoder, decoder.take("lo"));
  return is_signed ? lanewise<multiply_24<s32, 0>> : lanewise<multiply_24<u32, 0>>;
}

void decode_mul24(Decoder& decoder) {
  const Type type = take_32_bits(decoder);
  emit_uniform(decoder, take_multiplier_24(decoder, type), type, 2);
}

void decode_mad24(Decoder& decoder) {
  const Type type = take_32_bits(decoder);
  emit_product_then_sum(decoder, take_multiplier_24(decoder, type), type);
}

template <class Pick>
void emit_for_integer(Decoder& decoder, std::size_t sources, Pick pick) {
  const Type type = take_integer(decoder);
  emit_uniform(decoder, for_integer(decoder, type, pick), type, sources);
}

void decode_div(Decoder& decoder) {
  emit_for_integer(decoder, 2, []<class T>(T) { return lanewise<divide<T>>; });
}

void decode_rem(Decoder& decoder) {
  emit_for_integer(decoder, 2, []<class T>(T) { return lanewise<remainder<T>>; });
}

void decode_sad(Decoder& decoder) {
  emit_for_integer(decoder, 3, []<class T>(T) { return lanewise<absolute_difference_add<T>>; });
}

void decode_abs(Decoder& decoder) {
  const Type type = take_type_among(decoder, {Type::kS16, Type::kS32, Type::kS64});
  const Handler run = by_size(decoder, type, lanewise<absolute<s16>>, lanewise<absolute<s32>>,
                              lanewise<absolute<s64>>);
  emit_uniform(decoder, run, type, 1);
}

template <bool kMaximum>
Handler extreme_of(const Decoder& decoder, Type type) {
  if (type == Type::kU16x2) return lanewise<on_both_halves<extreme<u16, kMaximum>, u32, u32>>;
  if (type == Type::kS16x2) return lanewise<on_both_halves<extreme<s16, kMaximum>, u32, u32>>;
  return for_integer(decoder, type, []<class T>(T) { return lanewise<extreme<T, kMaximum>>; });
}

template <bool kMaximum>
void decode_extreme(Decoder& decoder) {
  const Type type = decoder.take_type();
  const Handler run = extreme_of<kMaximum>(decoder, type);
  if (!decoder.take("relu")) return emit_uniform(decoder, run, type, 2);
  const Typed value =
      compute(decoder, run, type, {{decoder.operand(1), type}, {decoder.operand(2), type}});
  decoder.emit(extreme_of<true>(decoder, type), {{decoder.operand(0), type}},
               {value, {literal(0), type}});
}

template <u32 kTerms>
void decode_dot_product(Decoder& decoder) {
  DotProduct dot{take_32_bits(decoder) == Type::kS32, take_32_bits(decoder) == Type::kS32, 0};
  if (kTerms == 2 && !decoder.take("lo")) {
    require(decoder, decoder.take("hi"));
    dot.first_b = 2;
  }
  emit_uniform(decoder, lanewise<dot_product<kTerms>>, Type::kB32, 3, Flow::kComputes,
               to_immediate(dot));
}

constexpr InstructionForm kForms[] = {
    {Opcode::kAdd, decode_add, "16 to 64-bit integers, u16x2, s16x2; .sat", on_integers},
    {Opcode::kSub, decode_sub, "16 to 64-bit integers; .sat", on_integers},
    {Opcode::kMul, decode_mul, "16 to 64-bit integers; .lo, .hi, .wide", on_integers},
    {Opcode::kMad, decode_mad, "16 to 64-bit integers; .lo, .hi, .wide, .sat", on_integers},
    {Opcode::kMul24, decode_mul24, "u32, s32; .lo, .hi"},
    {Opcode::kMad24, decode_mad24, "u32, s32; .lo, .hi, .sat"},
    {Opcode::kSad, decode_sad, "16 to 64-bit integers"},
    {Opcode::kDiv, decode_div, "16 to 64-bit integers", on_integers},
    {Opcode::kRem, decode_rem, "16 to 64-bit integers"},
    {Opcode::kAbs, decode_abs, "s16 to s64", on_integers},
    {Opcode::kNeg, decode_neg, "s16 to s64", on_integers},
    {Opcode::kMin, decode_extreme<false>, "16 to 64-bit integers, u16x2, s16x2; .relu",
     on_integers},
    {Opcode::kMax, decode_extreme<true>, "16 to 64-bit integers, u16x2, s16x2; .relu", on_integers},
    {Opcode::kDp4a, decode_dot_product<4>, "u32, s32"},
    {Opcode::kDp2a, decode_dot_product<2>, "u32, s32; .lo, .hi"},
};

WideLanes wide_sum(WideLanes a, WideLanes b) {
  const Lanes low = a.low + b.low;
  return {low, a.high + b.high - native::less<u32>(low, b.low)};
}

WideLanes wide_product(WideLanes a, WideLanes b) {
  return {a.low * b.low,
          native::apply<Primitive::kMultiplyHigh>(a.low, b.low) + a.low * b.high + a.high * b.low};
}

void add_16_bit_formulas(Formulas& formulas) {
  constexpr auto kLow = formula::extended<u16>;
  formulas.insert(
      formulas.end(),
      {
          {lanewise<add<u16>>, [](Lanes a, Lanes b) { return kLow(a + b); }},
          {lanewise<subtract<u16>>, [](Lanes a, Lanes b) { return kLow(a - b); }},
          {lanewise<negate<u16>>, [](Lanes a) { return kLow(0 - a); }},
          {lanewise<multiply<u16>>, [](Lanes a, Lanes b) { return kLow(a * b); }},
          {lanewise<multiply_add<u16>>, [](Lanes a, Lanes b, Lanes c) { return kLow(a * b + c); }},
      });
}

template <class T>
void add_formulas_by_sign(Formulas& formulas) {
  using enum Primitive;
  using formula::binary;
  constexpr bool kSigned = std::is_signed_v<T>;
  constexpr auto kHigh = binary<(kSigned ? kMultiplyHighSigned : kMultiplyHigh)>;
  const auto widened = [](Lanes a, Lanes b) { return WideLanes{a * b, kHigh(a, b)}; };
  const auto scaled = [](Lanes a, u32 places) {
    return WideLanes{a << places, native::shifted_right<T>(a, 32 - places)};
  };
  formulas.insert(
      formulas.end(),
      {
          {lanewise<multiply_high<T>>, kHigh},
          {lanewise<multiply_wide<T>>, widened},
          {lanewise<multiply_wide_add<T>>,
           [=](Lanes a, Lanes b, WideLanes c) { return wide_sum(widened(a, b), c); }},
          {lanewise<scale_wide<T>>, scaled},
          {lanewise<scale_wide_add<T>>,
           [=](Lanes a, WideLanes c, u32 places) { return wide_sum(scaled(a, places), c); }},
          {lanewise<extreme<T, false>>, binary<(kSigned ? kMinSigned : kMin)>},
          {lanewise<extreme<T, true>>, binary<(kSigned ? kMaxSigned : kMax)>},
      });
}

}  // namespace

Forms integer_forms() { return kForms; }

Formulas integer_formulas() {
  Formulas formulas{
      {lanewise<add<u32>>, [](Lanes a, Lanes b) { return a + b; }},
      {lanewise<add_three>, [](Lanes a, Lanes b, Lanes c) { return a + b + c; }},
      {lanewise<subtract<u32>>, [](Lanes a, Lanes b) { return a - b; }},
      {lanewise<negate<u32>>, [](Lanes a) { return 0 - a; }},
      {lanewise<absolute<s32>>,
       [](Lanes a) { return native::apply<Primitive::kMaxSigned>(a, 0 - a); }},
      {lanewise<multiply<u32>>, [](Lanes a, Lanes b) { return a * b; }},
      {lanewise<multiply_add<u32>>, [](Lanes a, Lanes b, Lanes c) { return a * b + c; }},
      {lanewise<add<Halves>>, wide_sum},
      {lanewise<subtract<Halves>>,
       [](WideLanes a, WideLanes b) {
         return WideLanes{a.low - b.low, a.high - b.high + native::less<u32>(a.low, b.low)};
       }},
      {lanewise<multiply<Halves>>, wide_product},
      {lanewise<multiply_add<Halves>>,
       [](WideLanes a, WideLanes b, WideLanes c) { return wide_sum(wide_product(a, b), c); }},
  };
  add_16_bit_formulas(formulas);
  add_formulas_by_sign<u32>(formulas);
  add_formulas_by_sign<s32>(formulas);
  return formulas;
}

}  // namespace gridlock::machine::arithmetic
