// Logic, shifts and bit fields.
#include <algorithm>
#include <bit>

#include "machine/instructions/arithmetic/formulas.h"

namespace gridlock::machine::arithmetic {
namespace {

template <class T>
constexpr u32 kBits = 8 * sizeof(T);

template <class T>
constexpr T low_bits(u32 count) {
  return count < kBits<T> ? (T{1} << count) - 1 : ~T{0};
}

constexpr u32 bit_and(u32 a, u32 b) { return a & b; }
constexpr u32 bit_or(u32 a, u32 b) { return a | b; }
constexpr u32 bit_xor(u32 a, u32 b) { return a ^ b; }

template <auto f>
constexpr Halves on_both_words(Halves a, Halves b) {
  return {f(a.low, b.low), f(a.high, b.high)};
}

template <class T>
constexpr T complement(T a) {
  return ~a;
}
constexpr Halves complement_64(Halves a) { return {~a.low, ~a.high}; }

template <class T>
constexpr T logical_not(T a) {
  return a == 0 ? 1 : 0;
}

enum class TruthTable : u8 {};

constexpr u32 look_up(u32 a, u32 b, u32 c, TruthTable table) {
  const auto choose = [](u32 by, u32 if_set, u32 if_clear) {
    return (by & if_set) | (~by & if_clear);
  };
  const auto row = [&](u32 index) { return -(static_cast<u32>(table) >> index & 1); };
  const auto by_c = [&](u32 index) { return choose(c, row(index + 1), row(index)); };
  return choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)));
}

constexpr u32 shift_right_signed(s32 a, u32 amount) { return a >> std::min(amount, 31U); }
constexpr u32 shift_left_16(u32 a, u32 amount) { return shift_left(a, amount) & 0xffff; }
constexpr u32 shift_right_16(u32 a, u32 amount) { return shift_right(a & 0xffff, amount); }
constexpr u32 shift_right_signed_16(s16 a, u32 amount) { return shift_right_signed(a, amount); }

// An amount that goes below zero here wraps to a huge one, which shifts everything out.
constexpr Halves shift_left_64(Halves a, u32 amount) {
  return {shift_left(a.low, amount), shift_left(a.high, amount) | shift_right(a.low, 32 - amount) |
                                         shift_left(a.low, amount - 32)};
}

// By a literal, as in the scaling of an index.
enum class Places : u32 {};  // from 1 to 31

constexpr Halves shift_left_64_by(Halves a, Places places) {
  const auto amount = static_cast<u32>(places);
  return {a.low << amount, a.high << amount | a.low >> (32 - amount)};
}

constexpr Halves shift_right_64(Halves a, u32 amount) {
  return {shift_right(a.low, amount) | shift_left(a.high, 32 - amount) |
              shift_right(a.high, amount - 32),
          shift_right(a.high, amount)};
}

constexpr Halves shift_right_signed_64(Halves a, u32 amount) {
  const u32 sign = shift_right_signed(static_cast<s32>(a.high), 31);
  const Halves shifted = shift_right_64({a.low ^ sign, a.high ^ sign}, amount);
  return {shifted.low ^ sign, shifted.high ^ sign};
}

template <bool kLeft, bool kClamps>
constexpr u32 funnel_shift(u32 low, u32 high, u32 amount) {
  const u32 by = kClamps ? std::min(amount, 32U) : amount & 31;
  return kLeft ? shift_left(high, by) | shift_right(low, 32 - by)
               : shift_right(low, by) | shift_left(high, 32 - by);
}

// In parallel within the word, which unlike std::popcount vectorizes.
constexpr u32 count_ones(u32 a) {
  a = (a & 0x55555555) + (a >> 1 & 0x55555555);
  a = (a & 0x33333333) + (a >> 2 & 0x33333333);
  return ((a + (a >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}
constexpr u32 count_ones_64(Halves a) { return count_ones(a.low) + count_ones(a.high); }

template <class T>
constexpr u32 leading_zeros(T a) {
  return std::countl_zero(a);
}

template <class T, bool kShiftAmount>
constexpr u32 find_top_bit(T a) {
  const auto bits = static_cast<std::make_unsigned_t<T>>(a < 0 ? ~a : a);
  if (bits == 0) return ~u32{0};
  return kShiftAmount ? leading_zeros(bits) : kBits<T> - 1 - leading_zeros(bits);
}

constexpr u32 find_nth_set(u32 mask, u32 base, s32 offset) {
  const u32 step = offset < 0 ? -1 : 1;
  u32 wanted = static_cast<u32>(offset) * step;
  if (offset == 0) return (shift_right(mask, base) & 1) != 0 ? base : ~u32{0};
  for (u32 position = base; position < 32; position += step) {
    if (has_lane(mask, position) && --wanted == 0) return position;
  }
  return ~u32{0};
}

constexpr u32 reverse(u32 a) {
  const auto swap = [](u32 bits, u32 width, u32 mask) {
    return (bits & mask) << width | (bits >> width & mask);
  };
  a = swap(swap(swap(a, 1, 0x55555555), 2, 0x33333333), 4, 0x0f0f0f0f);
  return swap(swap(a, 8, 0x00ff00ff), 16, 0x0000ffff);
}
constexpr Halves reverse_64(Halves a) { return {reverse(a.high), reverse(a.low)}; }

template <class T>
constexpr T extract_field(T a, u32 start, u32 length) {
  using Unsigned = std::make_unsigned_t<T>;
  start &= 0xff;
  length &= 0xff;
  const T outside = a < 0 ? -1 : 0;
  const Unsigned field = (start < kBits<T> ? a >> start : outside) & low_bits<Unsigned>(length);
  const Unsigned top_bit = low_bits<Unsigned>(length) ^ low_bits<Unsigned>(length) >> 1;
  return std::is_signed_v<T> ? (field ^ top_bit) - top_bit : field;
}
static_assert(extract_field<s32>(0x180, 7, 2) == -1 && extract_field<u32>(0x180, 7, 2) == 3);

template <class T>
constexpr T insert_field(T field, T base, u32 start, u32 length) {
  start &= 0xff;
  if (start >= kBits<T>) return base;
  const T mask = low_bits<T>(length & 0xff) << start;
  return (base & ~mask) | (field << start & mask);
}

enum class Overlong : u8 { kClamps, kWraps };

constexpr u32 limited(u32 count, Overlong overlong) {
  return overlong == Overlong::kWraps ? count & 31 : std::min(count, 32U);
}

template <class T>
constexpr T extend(T a, u32 width, Overlong overlong) {
  return extract_field(a, 0, limited(width, overlong));
}

constexpr u32 field_mask(u32 start, u32 width, Overlong overlong) {
  return shift_left(low_bits<u32>(limited(width, overlong)), limited(start, overlong));
}

Overlong take_overlong(Decoder& decoder) {
  const auto mode = decoder.take_one_of({"clamp", "wrap"});
  if (!mode) decoder.refuse();
  return static_cast<Overlong>(*mode);
}

template <auto f>
void decode_logic(Decoder& decoder) {
  const Type type = take_type_among(decoder, {Type::kPred, Type::kB16, Type::kB32, Type::kB64});
  emit_uniform(decoder, type == Type::kB64 ? lanewise<on_both_words<f>> : lanewise<f>, type, 2,
               Flow::kMoves);
}

// For an instruction of one source and no modifier.
void emit_unary(Decoder& decoder, Flow flow, Handler for16, Handler for32, Handler for64) {
  const Type type = decoder.take_type();
  emit_uniform(decoder, by_size(decoder, type, for16, for32, for64), type, 1, flow);
}

void decode_not(Decoder& decoder) {
  if (decoder.take("pred")) {
    return emit_uniform(decoder, lanewise<complement<u32>>, Type::kPred, 1, Flow::kMoves);
  }
  emit_unary(decoder, Flow::kMoves, lanewise<complement<u16>>, lanewise<complement<u32>>,
             lanewise<complement_64>);
}

void decode_cnot(Decoder& decoder) {
  emit_unary(decoder, Flow::kComputes, lanewise<logical_not<u16>>, lanewise<logical_not<u32>>,
             lanewise<logical_not<u64>>);
}

void decode_brev(Decoder& decoder) {
  emit_unary(decoder, Flow::kMoves, nullptr, lanewise<reverse>, lanewise<reverse_64>);
}

void decode_lop3(Decoder& decoder) {
  const Type type = take_type_among(decoder, {Type::kB32});
  const auto combine = decoder.take_one_of({"and", "or"});
  const Operand &destination = decoder.operand(0), &table = decoder.operand(4);
  require(decoder, table.kind == Operand::Kind::kInteger &&
                       combine.has_value() == (destination.kind == Operand::Kind::kPair));
  const Operand result = combine ? decoder.temporary(type) : destination;
  decoder.emit(lanewise<look_up>, {{result, type}},
               {{decoder.operand(1), type}, {decoder.operand(2), type}, {decoder.operand(3), type}},
               Flow::kMoves, table.value & 0xff);
  if (!combine) return;
  lower(decoder, "mov.b32", {destination.elements[0], result});
  lower(decoder, *combine == 0 ? "setp.ne.and.b32" : "setp.ne.or.b32",
        {destination.elements[1], result, literal(0), decoder.operand(5)});
}

void decode_shl(Decoder& decoder) {
  const Type type = decoder.take_type();
  const u64 places = literal_at(decoder, 2).value_or(0);
  if (type == Type::kB64 && places > 0 && places < 32) {
    return decoder.emit(lanewise<shift_left_64_by>, {{decoder.operand(0), type}},
                        {{decoder.operand(1), type}}, Flow::kMoves, places);
  }
  const Handler run = by_size(decoder, type, lanewise<shift_left_16>, lanewise<shift_left>,
                              lanewise<shift_left_64>);
  emit(decoder, run, {type, type, Type::kU32}, Flow::kMoves);
}

void decode_shr(Decoder& decoder) {
  const Type type = decoder.take_type();
  const Handler run = ptx::is_signed(type)
                          ? by_size(decoder, type, lanewise<shift_right_signed_16>,
                                    lanewise<shift_right_signed>, lanewise<shift_right_signed_64>)
                          : by_size(decoder, type, lanewise<shift_right_16>, lanewise<shift_right>,
                                    lanewise<shift_right_64>);
  emit(decoder, run, {type, type, Type::kU32}, Flow::kMoves);
}

void decode_shf(Decoder& decoder) {
  const bool left = decoder.take("l");
  require(decoder, left || decoder.take("r"));
  const Handler run =
      take_overlong(decoder) == Overlong::kClamps
          ? (left ? lanewise<funnel_shift<true, true>> : lanewise<funnel_shift<false, true>>)
          : (left ? lanewise<funnel_shift<true, false>> : lanewise<funnel_shift<false, false>>);
  emit_uniform(decoder, run, take_type_among(decoder, {Type::kB32}), 3, Flow::kMoves);
}

template <auto f32, auto f64>
void decode_count(Decoder& decoder) {
  const Type type = decoder.take_type();
  emit(decoder, by_size(decoder, type, nullptr, lanewise<f32>, lanewise<f64>), {Type::kU32, type});
}

template <bool kShiftAmount>
Handler top_bit_finder(const Decoder& decoder, Type type) {
  return ptx::is_signed(type)
             ? by_size(decoder, type, nullptr, lanewise<find_top_bit<s32, kShiftAmount>>,
                       lanewise<find_top_bit<s64, kShiftAmount>>)
             : by_size(decoder, type, nullptr, lanewise<find_top_bit<u32, kShiftAmount>>,
                       lanewise<find_top_bit<u64, kShiftAmount>>);
}

void decode_bfind(Decoder& decoder) {
  const Type type = decoder.take_type();
  emit(decoder,
       decoder.take("shiftamt") ? top_bit_finder<true>(decoder, type)
                                : top_bit_finder<false>(decoder, type),
       {Type::kU32, type});
}

void decode_fns(Decoder& decoder) {
  emit_uniform(decoder, lanewise<find_nth_set>, take_type_among(decoder, {Type::kB32}), 3);
}

void decode_bfe(Decoder& decoder) {
  const Type type = decoder.take_type();
  const Handler run = ptx::is_signed(type)
                          ? by_size(decoder, type, nullptr, lanewise<extract_field<s32>>,
                                    lanewise<extract_field<s64>>)
                          : by_size(decoder, type, nullptr, lanewise<extract_field<u32>>,
                                    lanewise<extract_field<u64>>);
  emit(decoder, run, {type, type, Type::kU32, Type::kU32}, Flow::kMoves);
}

void decode_bfi(Decoder& decoder) {
  const Type type = decoder.take_type();
  emit(decoder,
       by_size(decoder, type, nullptr, lanewise<insert_field<u32>>, lanewise<insert_field<u64>>),
       {type, type, type, Type::kU32, Type::kU32}, Flow::kMoves);
}

void decode_szext(Decoder& decoder) {
  const Type type = take_type_among(decoder, {Type::kU32, Type::kS32});
  emit_uniform(decoder, ptx::is_signed(type) ? lanewise<extend<s32>> : lanewise<extend<u32>>, type,
               2, Flow::kMoves, to_immediate(take_overlong(decoder)));
}

void decode_bmsk(Decoder& decoder) {
  const Type type = take_type_among(decoder, {Type::kB32});
  emit_uniform(decoder, lanewise<field_mask>, type, 2, Flow::kComputes,
               to_immediate(take_overlong(decoder)));
}

constexpr InstructionForm kForms[] = {
    {Opcode::kAnd, decode_logic<bit_and>, "pred, b16 to b64"},
    {Opcode::kOr, decode_logic<bit_or>, "pred, b16 to b64"},
    {Opcode::kXor, decode_logic<bit_xor>, "pred, b16 to b64"},
    {Opcode::kNot, decode_not, "pred, b16 to b64"},
    {Opcode::kCnot, decode_cnot, "b16 to b64"},
    {Opcode::kLop3, decode_lop3, "b32; .and, .or"},
    {Opcode::kShl, decode_shl, "b16 to b64"},
    {Opcode::kShr, decode_shr, "16 to 64-bit integers"},
    {Opcode::kShf, decode_shf, "b32; .l, .r, .clamp, .wrap"},
    {Opcode::kPopc, decode_count<count_ones, count_ones_64>, "b32, b64"},
    {Opcode::kClz, decode_count<leading_zeros<u32>, leading_zeros<u64>>, "b32, b64"},
    {Opcode::kBfind, decode_bfind, "32 and 64-bit integers; .shiftamt"},
    {Opcode::kFns, decode_fns, "b32"},
    {Opcode::kBrev, decode_brev, "b32, b64"},
    {Opcode::kBfe, decode_bfe, "32 and 64-bit integers"},
    {Opcode::kBfi, decode_bfi, "b32, b64"},
    {Opcode::kSzext, decode_szext, "u32, s32; .clamp, .wrap"},
    {Opcode::kBmsk, decode_bmsk, "b32; .clamp, .wrap"},
};

template <auto f, Primitive kPrimitive>
void add_logic_formulas(Formulas& formulas) {
  constexpr auto kTwin = formula::binary<kPrimitive>;
  formulas.emplace_back(lanewise<f>, kTwin);
  formulas.emplace_back(lanewise<on_both_words<f>>, [](WideLanes a, WideLanes b) {
    return WideLanes{kTwin(a.low, b.low), kTwin(a.high, b.high)};
  });
}

WideLanes wide_left(WideLanes a, Lanes by) {
  return {a.low << by, a.high << by | a.low >> (32 - by) | a.low << (by - 32)};
}

WideLanes wide_right(WideLanes a, Lanes by) {
  return {a.low >> by | a.high << (32 - by) | a.high >> (by - 32), a.high >> by};
}

Lanes field_bits(Lanes length) { return ~(~0U << (length & 0xff)); }

}  // namespace

Forms bit_forms() { return kForms; }

Formulas bit_formulas() {
  using native::shifted_right;
  Formulas formulas{
      {lanewise<complement<u32>>, [](Lanes a) { return ~a; }},
      {lanewise<shift_left>, [](Lanes a, Lanes by) { return a << by; }},
      {lanewise<shift_right>, shifted_right<u32>},
      {lanewise<shift_right_signed>, shifted_right<s32>},
      {lanewise<complement<u16>>, [](Lanes a) { return ~a & 0xffff; }},
      {lanewise<shift_left_16>, [](Lanes a, Lanes by) { return a << by & 0xffff; }},
      {lanewise<shift_right_16>, [](Lanes a, Lanes by) { return (a & 0xffff) >> by; }},
      {lanewise<shift_right_signed_16>,
       [](Lanes a, Lanes by) { return shifted_right<s32>(formula::extended<s16>(a), by); }},
      {lanewise<shift_left_64>, wide_left},
      {lanewise<shift_left_64_by>, [](WideLanes a, u32 by) { return wide_left(a, by); }},
      {lanewise<shift_right_64>, wide_right},
      {lanewise<shift_right_signed_64>,
       [](WideLanes a, Lanes by) {
         const Lanes sign = shifted_right<s32>(a.high, 31);
         const WideLanes shifted = wide_right({a.low ^ sign, a.high ^ sign}, by);
         return WideLanes{shifted.low ^ sign, shifted.high ^ sign};
       }},
      {lanewise<funnel_shift<true, false>>,
       [](Lanes low, Lanes high, Lanes by) { return high << (by & 31) | low >> (32 - (by & 31)); }},
      {lanewise<funnel_shift<false, false>>,
       [](Lanes low, Lanes high, Lanes by) { return low >> (by & 31) | high << (32 - (by & 31)); }},
      {lanewise<extract_field<u32>>,
       [](Lanes a, Lanes start, Lanes length) { return a >> (start & 0xff) & field_bits(length); }},
      {lanewise<insert_field<u32>>,
       [](Lanes field, Lanes base, Lanes start, Lanes length) {
         const Lanes mask = field_bits(length) << (start & 0xff);
         return (base & ~mask) | (field << (start & 0xff) & mask);
       }},
  };
  add_logic_formulas<bit_and, Primitive::kAnd>(formulas);
  add_logic_formulas<bit_or, Primitive::kOr>(formulas);
  add_logic_formulas<bit_xor, Primitive::kXor>(formulas);
  return formulas;
}

}  // namespace gridlock::machine::arithmetic
