// cvt. The common conversions have a handler each; the rest are chains of those, or go through
// the general rounding.
#include <limits>

#include "base/half_float.h"
#include "machine/instructions/arithmetic/formulas.h"

namespace gridlock::machine::arithmetic {
namespace {

bool is_integer(Type type) { return type >= Type::kU8 && type <= Type::kS64; }
bool is_half(Type type) { return type == Type::kF16 || type == Type::kBf16; }
bool is_fp8_pair(Type type) { return type == Type::kE4m3x2 || type == Type::kE5m2x2; }
bool is_pair(Type type) {
  return type == Type::kF16x2 || type == Type::kBf16x2 || is_fp8_pair(type);
}
u32 bits_of(Type type) { return 8 * ptx::size_of(type); }

// Of one element.
Format format_of(Type type) {
  switch (type) {
    case Type::kE4m3x2:
      return kE4m3;
    case Type::kE5m2x2:
      return kE5m2;
    case Type::kF16:
    case Type::kF16x2:
      return kF16;
    case Type::kBf16:
    case Type::kBf16x2:
      return kBf16;
    case Type::kTf32:
      return kTf32;
    case Type::kF32:
      return kF32;
    default:
      return kF64;
  }
}

template <class Pick>
Handler for_any_integer(const Decoder& decoder, Type type, Pick pick) {
  if (type == Type::kU8) return pick(u8{});
  if (type == Type::kS8) return pick(s8{});
  return for_integer(decoder, type, pick);
}

template <class To, class From>
constexpr To cast(From a) {
  return static_cast<To>(a);
}

template <class From>
constexpr Halves extend_to_64(From a, KeptBits kept) {
  return {keep(a, kept), mask_if(a < 0)};
}

// NaN gives 0, or the top bit if either type has 64 bits.
template <class To, class From>
constexpr To truncate_to_integer(From a) {
  using Limits = std::numeric_limits<To>;
  constexpr From kLowest = Limits::min(), kTooLarge = static_cast<From>(u128{1} << Limits::digits);
  constexpr To kOfNan =
      sizeof(To) == 8 || sizeof(From) == 8 ? static_cast<To>(u64{1} << (8 * sizeof(To) - 1)) : 0;
  const auto in_range = static_cast<To>(a >= kTooLarge ? 0 : a > kLowest ? a : kLowest);
  return is_nan(a) ? kOfNan : a >= kTooLarge ? Limits::max() : in_range;
}

template <class T, Rounding kRounding>
T round_to_integral(T a) {
  const T result = kRounding == Rounding::kNearestEven  ? std::nearbyint(a)
                   : kRounding == Rounding::kTowardZero ? std::trunc(a)
                   : kRounding == Rounding::kDown       ? std::floor(a)
                                                        : std::ceil(a);
  if constexpr (sizeof(T) == 4) return canonical(result);
  return result;
}

template <class T>
Handler integral_rounder(std::size_t rounding) {
  return std::array{lanewise<round_to_integral<T, Rounding::kNearestEven>>,
                    lanewise<round_to_integral<T, Rounding::kTowardZero>>,
                    lanewise<round_to_integral<T, Rounding::kDown>>,
                    lanewise<round_to_integral<T, Rounding::kUp>>}[rounding];
}

constexpr float widen_f16(u32 a) { return canonical(f16_to_float(a)); }
constexpr float widen_bf16(u32 a) { return bf16_to_float(a); }

constexpr float flush_canonically(float a) { return canonical(flush(a)); }

// .rna works on the bits alone, and so cuts a NaN like any other value.
template <bool kFinite>
constexpr u32 round_away_to_tf32(u32 a) {
  const auto is_finite = [](u32 bits) { return (bits & 0x7f800000) != 0x7f800000; };
  const u32 rounded = (is_finite(a) ? a + 0x1000 : a) & ~0x1fffU;
  return kFinite && !is_finite(rounded) ? rounded - 0x2000 : rounded;
}

template <auto narrow>
constexpr u32 narrow_pair(float high, float low) {
  return u32{narrow(high)} << 16 | narrow(low);
}

struct Conversion {
  Type to;
  Type from;
  Rounding rounding = Rounding::kNearestEven;
  bool finite = false;     // .satfinite
  bool rectifies = false;  // .relu
};

s128 integer_in(u64 bits, Type type) {
  const s64 extended = packed_element(bits, bits_of(type), 0, ptx::is_signed(type));
  return ptx::is_signed(type) ? s128{extended} : s128{static_cast<u64>(extended)};
}

u64 convert_any(u64 bits, Conversion how) {
  if (is_integer(how.to)) {
    return saturate(integer_in(bits, how.from), bits_of(how.to), ptx::is_signed(how.to));
  }
  if (is_integer(how.from))
    return round_integer_to(format_of(how.to), integer_in(bits, how.from), how.rounding);
  const double value = value_in(format_of(how.from), bits);
  const bool to_zero = how.rectifies && value <= 0;
  const u64 result = round_to(format_of(how.to), to_zero ? 0 : value, how.rounding, how.finite);
  return how.to == Type::kTf32 ? result << 13 : result;
}

template <class To, class From>
To convert_one(From bits, Conversion how) {
  return convert_any(bits, how);
}

u32 convert_two(u32 high, u32 low, Conversion how) {
  return convert_any(high, how) << bits_of(how.to) / 2 | convert_any(low, how);
}

u32 convert_pair(u32 pair, Conversion how) {
  return convert_two(pair >> bits_of(how.from) / 2, pair, how);
}

Handler general_converter(Type to, Type from) {
  if (bits_of(to) == 64)
    return bits_of(from) == 64 ? lanewise<convert_one<u64, u64>> : lanewise<convert_one<u64, u32>>;
  return bits_of(from) == 64 ? lanewise<convert_one<u32, u64>> : lanewise<convert_one<u32, u32>>;
}

Handler integer_converter(const Decoder& decoder, Type to, Type from) {
  if (bits_of(to) == 64 && bits_of(from) == 64) return lanewise<cast<Halves, Halves>>;
  // The source's type counts only where it is the narrower one.
  const Type narrower = bits_of(from) < bits_of(to) ? from : to;
  return for_any_integer(decoder, narrower, [&]<class T>(T) -> Handler {
    if constexpr (sizeof(T) == 1) {
      if (to == Type::kU16) return lanewise<cast<u16, T>>;
    }
    if constexpr (sizeof(T) == 8) {
      return nullptr;
    } else {
      if (bits_of(to) == 64) return lanewise<extend_to_64<T>>;
      return sizeof(T) == 4 ? lanewise<keep> : lanewise<cast<u32, T>>;
    }
  });
}

// To nearest and with no modifier, if there is a handler for just that.
Handler quick_float_converter(const Decoder& decoder, Type to, Type from) {
  if (is_integer(from) && (to == Type::kF32 || to == Type::kF64)) {
    return for_any_integer(decoder, from, [&]<class T>(T) {
      return to == Type::kF32 ? lanewise<cast<float, T>> : lanewise<cast<double, T>>;
    });
  }
  if (from == Type::kF64 && to == Type::kF32) return lanewise<cast<float, double>>;
  if (from != Type::kF32) return nullptr;
  if (to == Type::kF16) return lanewise<float_to_f16>;
  if (to == Type::kBf16) return lanewise<float_to_bf16>;
  return nullptr;
}

// A value on its way through a conversion. The last step writes the instruction's destination.
class Chain {
 public:
  Chain(Decoder& decoder, Type from)
      : decoding_(decoder), value_{decoder.operand(1), from}, type_(from) {}

  Type type() const { return type_; }

  void then(Handler run, Type to, u64 immediate = 0) {
    if (pending_ != nullptr)
      value_ = compute(decoding_, pending_, type_, {value_}, Flow::kComputes, immediate_);
    pending_ = run;
    type_ = to;
    immediate_ = immediate;
  }

  void finish() {
    if (pending_ == nullptr) {
      return lower(decoding_, "mov." + std::string(ptx::name_of(type_)),
                   {decoding_.operand(0), value_.operand});
    }
    decoding_.emit(pending_, {{decoding_.operand(0), type_}}, {value_}, Flow::kComputes,
                   immediate_);
  }

 private:
  Decoder& decoding_;
  Typed value_;
  Type type_;
  Handler pending_ = nullptr;
  u64 immediate_ = 0;
};

void round_into(const Decoder& decoder, Chain& chain, Conversion how) {
  how.from = chain.type();
  if (how.from == how.to) return;
  if (how.rounding == Rounding::kNearestAway) {
    require(decoder, how.from == Type::kF32 && how.to == Type::kTf32);
    return chain.then(
        how.finite ? lanewise<round_away_to_tf32<true>> : lanewise<round_away_to_tf32<false>>,
        how.to);
  }
  if (how.from == Type::kF32 && how.to == Type::kF64)
    return chain.then(lanewise<cast<double, float>>, how.to);
  const bool plain = how.rounding == Rounding::kNearestEven && !how.finite && !how.rectifies;
  const Handler quick = plain ? quick_float_converter(decoder, how.to, how.from) : nullptr;
  chain.then(quick != nullptr ? quick : general_converter(how.to, how.from), how.to,
             to_immediate(how));
}

void convert_with_float(Decoder& decoder, Conversion how) {
  const auto integral = decoder.take_one_of({"rni", "rzi", "rmi", "rpi"});
  const bool flushes = decoder.take("ftz"), saturates = decoder.take("sat");
  require(decoder, is_integer(how.from) ? !integral : integral || !is_integer(how.to));

  Chain chain(decoder, how.from);
  if (is_half(how.from))
    chain.then(how.from == Type::kF16 ? lanewise<widen_f16> : lanewise<widen_bf16>, Type::kF32);
  // On the way to f16, the GPU ignores .ftz.
  if (flushes && chain.type() == Type::kF32 && how.to != Type::kF16) {
    chain.then(lanewise<flush_canonically>, Type::kF32);
  }
  const bool is_double = chain.type() == Type::kF64;
  const bool truncates =
      integral == static_cast<std::size_t>(Rounding::kTowardZero) && is_integer(how.to);
  if (integral && !truncates) {
    chain.then((is_double ? integral_rounder<double> : integral_rounder<float>)(*integral),
               chain.type());
  }
  if (is_integer(how.to)) {
    chain.then(for_any_integer(decoder, how.to,
                               [&]<class T>(T) {
                                 return is_double ? lanewise<truncate_to_integer<T, double>>
                                                  : lanewise<truncate_to_integer<T, float>>;
                               }),
               how.to);
    return chain.finish();
  }
  if (saturates) {  // 0 and 1 are exact in every format, so this may come before the rounding
    if (is_integer(how.from)) round_into(decoder, chain, {Type::kF32, how.from});
    chain.then(is_double ? lanewise<clamp_to_unit<double>> : lanewise<clamp_to_unit<float>>,
               chain.type());
  }
  round_into(decoder, chain, how);
  if (flushes && how.to == Type::kF32 && is_double) chain.then(lanewise<flush>, Type::kF32);
  chain.finish();
}

void convert_to_pair(Decoder& decoder, Conversion how) {
  require(decoder, !is_fp8_pair(how.to) || how.finite);
  if (is_pair(how.from)) {
    return emit(decoder, lanewise<convert_pair>, {how.to, how.from}, Flow::kComputes,
                to_immediate(how));
  }
  require(decoder, how.from == Type::kF32);
  const bool plain = how.rounding == Rounding::kNearestEven && !how.finite && !how.rectifies;
  const Handler run = !plain                   ? lanewise<convert_two>
                      : how.to == Type::kF16x2 ? lanewise<narrow_pair<float_to_f16>>
                                               : lanewise<narrow_pair<float_to_bf16>>;
  emit(decoder, run, {how.to, how.from, how.from}, Flow::kComputes, to_immediate(how));
}

struct Packing {
  u8 bits;
  bool is_signed;
};

constexpr u32 pack_saturating(s32 a, s32 b, u32 c, Packing packing) {
  const auto field = [&](s32 value) {
    return static_cast<u32>(saturate(value, packing.bits, packing.is_signed)) &
           ((1U << packing.bits) - 1);
  };
  return shift_left(c, 2 * packing.bits) | field(a) << packing.bits | field(b);
}

void decode_pack(Decoder& decoder) {
  const auto field = decoder.take_one_of({"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"});
  if (!field || !decoder.take("sat") || !decoder.take("s32")) decoder.refuse();
  const Packing packing{static_cast<u8>(2 << *field / 2), *field % 2 == 1};
  const Operand rest = decoder.take("b32") ? decoder.operand(3) : literal(0);
  decoder.emit(
      lanewise<pack_saturating>, {{decoder.operand(0), Type::kB32}},
      {{decoder.operand(1), Type::kS32}, {decoder.operand(2), Type::kS32}, {rest, Type::kB32}},
      Flow::kComputes, to_immediate(packing));
}

void decode_cvt(Decoder& decoder) {
  if (decoder.take("pack")) return decode_pack(decoder);
  Conversion how{decoder.take_type(), decoder.take_type()};
  if (is_integer(how.to) && is_integer(how.from)) {
    if (!decoder.take("sat")) {
      return emit(decoder, integer_converter(decoder, how.to, how.from), {how.to, how.from},
                  Flow::kMoves, to_immediate(KeptBits::kAll));
    }
    return emit(decoder, general_converter(how.to, how.from), {how.to, how.from}, Flow::kComputes,
                to_immediate(how));
  }
  how.rounding = take_rounding(decoder).value_or(Rounding::kNearestEven);
  how.finite = decoder.take("satfinite");
  how.rectifies = decoder.take("relu");
  if (is_pair(how.to)) return convert_to_pair(decoder, how);
  const auto is_scalar = [](Type type) {
    return is_integer(type) || is_half(type) || type == Type::kF32 || type == Type::kF64;
  };
  require(decoder, is_scalar(how.from) && (is_scalar(how.to) || how.to == Type::kTf32) &&
                       decoder.operand_count() == 2);
  convert_with_float(decoder, how);
}

constexpr InstructionForm kForms[] = {
    {Opcode::kCvt, decode_cvt,
     "8 to 64-bit integers, f16, bf16, tf32, f32, f64, f16x2, bf16x2, e4m3x2, e5m2x2; all "
     "roundings, .ftz, .sat, .satfinite, .relu, .pack"},
};

}  // namespace

Forms convert_forms() { return kForms; }

Formulas convert_formulas() {
  using formula::extended;
  using formula::narrow_to_half;
  using formula::widen_half;
  constexpr auto kToFloat = native::apply<Primitive::kFloatOfSigned, Lanes>;
  return {
      {lanewise<cast<Halves, Halves>>, [](WideLanes a) { return a; }},
      {lanewise<cast<u32, u8>>, extended<u8>},
      {lanewise<cast<u32, s8>>, extended<s8>},
      {lanewise<cast<u32, u16>>, extended<u16>},
      {lanewise<cast<u32, s16>>, extended<s16>},
      {lanewise<cast<u16, u8>>, extended<u8>},
      {lanewise<extend_to_64<u32>>,
       [](Lanes a) {
         return WideLanes{a, 0};
       }},
      {lanewise<extend_to_64<s32>>,
       [](Lanes a) {
         return WideLanes{a, native::shifted_right<s32>(a, 31)};
       }},
      {lanewise<cast<float, s32>>, kToFloat},
      {lanewise<cast<float, u16>>, [](Lanes a) { return kToFloat(extended<u16>(a)); }},
      {lanewise<cast<float, s16>>, [](Lanes a) { return kToFloat(extended<s16>(a)); }},
      {lanewise<widen_f16>, [](Lanes a) { return formula::canonical(widen_half(a, false)); }},
      {lanewise<widen_bf16>, [](Lanes a) { return widen_half(a, true); }},
      {lanewise<float_to_f16>, [](Lanes a) { return narrow_to_half(a, false); }},
      {lanewise<float_to_bf16>, [](Lanes a) { return narrow_to_half(a, true); }},
  };
}

}  // namespace gridlock::machine::arithmetic
