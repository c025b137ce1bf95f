// Integer arithmetic.
#include <algorithm>

#include "machine/instructions/arithmetic.h"
#include "machine/instructions/fusion.h"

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

Type take_integer(Decoding& decoding) {
  return take_type_among(decoding,
                         {Type::kU16, Type::kU32, Type::kU64, Type::kS16, Type::kS32, Type::kS64});
}

Type take_32_bits(Decoding& decoding) {
  return take_type_among(decoding, {Type::kU32, Type::kS32});
}

void emit_saturating(Decoding& decoding, Handler run) {
  emit_uniform(decoding, run, take_type_among(decoding, {Type::kS32}), 2);
}

void decode_add(Decoding& decoding) {
  if (decoding.take("sat")) return emit_saturating(decoding, lanewise<add_saturating>);
  const Type type = decoding.take_type();
  const Handler run = is_packed(type) ? lanewise<on_both_halves<add<u16>, u32, u32>>
                                      : by_size(decoding, type, lanewise<add<u16>>,
                                                lanewise<add<u32>>, lanewise<add<Halves>>);
  emit_uniform(decoding, run, type, 2);
}

void decode_sub(Decoding& decoding) {
  if (decoding.take("sat")) return emit_saturating(decoding, lanewise<subtract_saturating>);
  const Type type = take_integer(decoding);
  const Handler run = by_size(decoding, type, lanewise<subtract<u16>>, lanewise<subtract<u32>>,
                              lanewise<subtract<Halves>>);
  emit_uniform(decoding, run, type, 2);
}

void decode_neg(Decoding& decoding) {
  const Type type = take_integer(decoding);
  const Handler run = by_size(decoding, type, lanewise<negate<u16>>, lanewise<negate<u32>>,
                              lanewise<negate<Halves>>);
  emit_uniform(decoding, run, type, 1);
}

Handler high_multiplier(const Decoding& decoding, Type type) {
  return for_integer(decoding, type, []<class T>(T) { return lanewise<multiply_high<T>>; });
}

template <bool kAdds>
void emit_scaling(Decoding& decoding, Type type, u32 places) {
  constexpr Handler kSigned = kAdds ? lanewise<scale_wide_add<s32>> : lanewise<scale_wide<s32>>;
  constexpr Handler kUnsigned = kAdds ? lanewise<scale_wide_add<u32>> : lanewise<scale_wide<u32>>;
  std::vector<Typed> sources{{decoding.operand(1), type}};
  if (kAdds) sources.push_back({decoding.operand(3), Type::kB64});
  decoding.emit(ptx::is_signed(type) ? kSigned : kUnsigned, {{decoding.operand(0), Type::kB64}},
                sources, Flow::kComputes, places);
}

// mul.wide, or with kAdds mad.wide.
template <bool kAdds>
void decode_wide(Decoding& decoding, Type type) {
  require(decoding, ptx::size_of(type) < 8);
  const u64 factor = literal_at(decoding, 2).value_or(0);
  if (ptx::size_of(type) == 4 && std::has_single_bit(factor) && factor > 1 && factor <= 1U << 30) {
    return emit_scaling<kAdds>(decoding, type, std::countr_zero(factor));
  }
  const Handler run = for_integer(decoding, type, []<class T>(T) -> Handler {
    if constexpr (sizeof(T) == 8) {
      return nullptr;
    } else if constexpr (kAdds) {
      return lanewise<multiply_wide_add<T>>;
    } else {
      return lanewise<multiply_wide<T>>;
    }
  });
  const Type wide = ptx::size_of(type) == 4 ? Type::kB64 : Type::kB32;
  if (kAdds) return emit(decoding, run, {wide, type, type, wide});
  emit(decoding, run, {wide, type, type});
}

void decode_mul(Decoding& decoding) {
  const Type type = take_integer(decoding);
  if (decoding.take("wide")) return decode_wide<false>(decoding, type);
  if (decoding.take("hi")) return emit_uniform(decoding, high_multiplier(decoding, type), type, 2);
  require(decoding, decoding.take("lo"));
  const Handler run = by_size(decoding, type, lanewise<multiply<u16>>, lanewise<multiply<u32>>,
                              lanewise<multiply<Halves>>);
  emit_uniform(decoding, run, type, 2);
}

// The rare multiply-adds are a multiplication and an addition.
void emit_product_then_sum(Decoding& decoding, Handler multiplier, Type type) {
  const Typed product = compute(decoding, multiplier, type,
                                {{decoding.operand(1), type}, {decoding.operand(2), type}});
  lower(decoding, (decoding.take("sat") ? "add.sat." : "add.") + std::string(ptx::name_of(type)),
        {decoding.operand(0), product.operand, decoding.operand(3)});
}

void decode_mad(Decoding& decoding) {
  const Type type = take_integer(decoding);
  if (decoding.take("wide")) return decode_wide<true>(decoding, type);
  if (decoding.take("hi"))
    return emit_product_then_sum(decoding, high_multiplier(decoding, type), type);
  require(decoding, decoding.take("lo"));
  const Handler run = by_size(decoding, type, lanewise<multiply_add<u16>>,
                              lanewise<multiply_add<u32>>, lanewise<multiply_add<Halves>>);
  emit_uniform(decoding, run, type, 3);
}

Handler take_multiplier_24(Decoding& decoding, Type type) {
  const bool is_signed = ptx::is_signed(type);
  if (decoding.take("hi"))
    return is_signed ? lanewise<multiply_24<s32, 16>> : lanewise<multiply_24<u32, 16>>;
  require(decoding, decoding.take("lo"));
  return is_signed ? lanewise<multiply_24<s32, 0>> : lanewise<multiply_24<u32, 0>>;
}

void decode_mul24(Decoding& decoding) {
  const Type type = take_32_bits(decoding);
  emit_uniform(decoding, take_multiplier_24(decoding, type), type, 2);
}

void decode_mad24(Decoding& decoding) {
  const Type type = take_32_bits(decoding);
  emit_product_then_sum(decoding, take_multiplier_24(decoding, type), type);
}

template <class Pick>
void emit_for_integer(Decoding& decoding, std::size_t sources, Pick pick) {
  const Type type = take_integer(decoding);
  emit_uniform(decoding, for_integer(decoding, type, pick), type, sources);
}

void decode_div(Decoding& decoding) {
  emit_for_integer(decoding, 2, []<class T>(T) { return lanewise<divide<T>>; });
}

void decode_rem(Decoding& decoding) {
  emit_for_integer(decoding, 2, []<class T>(T) { return lanewise<remainder<T>>; });
}

void decode_sad(Decoding& decoding) {
  emit_for_integer(decoding, 3, []<class T>(T) { return lanewise<absolute_difference_add<T>>; });
}

void decode_abs(Decoding& decoding) {
  const Type type = take_type_among(decoding, {Type::kS16, Type::kS32, Type::kS64});
  const Handler run = by_size(decoding, type, lanewise<absolute<s16>>, lanewise<absolute<s32>>,
                              lanewise<absolute<s64>>);
  emit_uniform(decoding, run, type, 1);
}

template <bool kMaximum>
Handler extreme_of(const Decoding& decoding, Type type) {
  if (type == Type::kU16x2) return lanewise<on_both_halves<extreme<u16, kMaximum>, u32, u32>>;
  if (type == Type::kS16x2) return lanewise<on_both_halves<extreme<s16, kMaximum>, u32, u32>>;
  return for_integer(decoding, type, []<class T>(T) { return lanewise<extreme<T, kMaximum>>; });
}

template <bool kMaximum>
void decode_extreme(Decoding& decoding) {
  const Type type = decoding.take_type();
  const Handler run = extreme_of<kMaximum>(decoding, type);
  if (!decoding.take("relu")) return emit_uniform(decoding, run, type, 2);
  const Typed value =
      compute(decoding, run, type, {{decoding.operand(1), type}, {decoding.operand(2), type}});
  decoding.emit(extreme_of<true>(decoding, type), {{decoding.operand(0), type}},
                {value, {literal(0), type}});
}

template <u32 kTerms>
void decode_dot_product(Decoding& decoding) {
  DotProduct dot{take_32_bits(decoding) == Type::kS32, take_32_bits(decoding) == Type::kS32, 0};
  if (kTerms == 2 && !decoding.take("lo")) {
    require(decoding, decoding.take("hi"));
    dot.first_b = 2;
  }
  emit_uniform(decoding, lanewise<dot_product<kTerms>>, Type::kB32, 3, Flow::kComputes,
               to_immediate(dot));
}

constexpr InstructionForm kForms[] = {
    {"add", decode_add, "16 to 64-bit integers, u16x2, s16x2; .sat", on_integers},
    {"sub", decode_sub, "16 to 64-bit integers; .sat", on_integers},
    {"mul", decode_mul, "16 to 64-bit integers; .lo, .hi, .wide", on_integers},
    {"mad", decode_mad, "16 to 64-bit integers; .lo, .hi, .wide, .sat", on_integers},
    {"mul24", decode_mul24, "u32, s32; .lo, .hi"},
    {"mad24", decode_mad24, "u32, s32; .lo, .hi, .sat"},
    {"sad", decode_sad, "16 to 64-bit integers"},
    {"div", decode_div, "16 to 64-bit integers", on_integers},
    {"rem", decode_rem, "16 to 64-bit integers"},
    {"abs", decode_abs, "s16 to s64", on_integers},
    {"neg", decode_neg, "s16 to s64", on_integers},
    {"min", decode_extreme<false>, "16 to 64-bit integers, u16x2, s16x2; .relu", on_integers},
    {"max", decode_extreme<true>, "16 to 64-bit integers, u16x2, s16x2; .relu", on_integers},
    {"dp4a", decode_dot_product<4>, "u32, s32"},
    {"dp2a", decode_dot_product<2>, "u32, s32; .lo, .hi"},
};

}  // namespace

Forms integer_forms() { return kForms; }

Handler fused_with_sum(Handler term, Handler sum) {
  static constexpr struct {
    Handler term, sum, fused;
  } kFusions[] = {
      {lanewise<add<u32>>, lanewise<add<u32>>, lanewise<add_three>},
      {lanewise<multiply<u32>>, lanewise<add<u32>>, lanewise<multiply_add<u32>>},
      {lanewise<scale_wide<s32>>, lanewise<add<Halves>>, lanewise<scale_wide_add<s32>>},
      {lanewise<scale_wide<u32>>, lanewise<add<Halves>>, lanewise<scale_wide_add<u32>>},
      {lanewise<multiply_wide<s32>>, lanewise<add<Halves>>, lanewise<multiply_wide_add<s32>>},
      {lanewise<multiply_wide<u32>>, lanewise<add<Halves>>, lanewise<multiply_wide_add<u32>>},
  };
  for (const auto& fusion : kFusions) {
    if (fusion.term == term && fusion.sum == sum) return fusion.fused;
  }
  return nullptr;
}

}  // namespace gridlock::machine::arithmetic
