// The video instructions, which compute on the bytes and half-words of registers. The GPU
// emulates most of them, and in some corners (a merge into .h1, unsigned saturation) departs from
// PTX. These follow PTX.
#include <algorithm>

#include "machine/instructions/arithmetic/arithmetic.h"

namespace gridlock::machine::arithmetic {
namespace {

// clang-format off
enum class Operation : u8 {
  kAdd, kSubtract, kAbsoluteDifference, kMinimum, kMaximum, kAverage, kShiftLeft, kShiftRight,
  kEqual, kNotEqual, kLess, kLessOrEqual, kGreater, kGreaterOrEqual,
};
// clang-format on
enum class Secondary : u8 { kAdd, kMinimum, kMaximum, kNone };

constexpr s64 apply(Operation operation, s64 a, s64 b) {
  // clang-format off
  switch (operation) {
    case Operation::kAdd: return a + b;
    case Operation::kSubtract: return a - b;
    case Operation::kAbsoluteDifference: return a < b ? b - a : a - b;
    case Operation::kMinimum: return std::min(a, b);
    case Operation::kMaximum: return std::max(a, b);
    case Operation::kAverage: return (a + b + (a + b >= 0 ? 1 : 0)) >> 1;
    case Operation::kShiftLeft: return packed_element(static_cast<u64>(a) << b, 34, 0, true);
    case Operation::kShiftRight: return a >> b;
    case Operation::kEqual: return a == b ? 1 : 0;
    case Operation::kNotEqual: return a != b ? 1 : 0;
    case Operation::kLess: return a < b ? 1 : 0;
    case Operation::kLessOrEqual: return a <= b ? 1 : 0;
    case Operation::kGreater: return a > b ? 1 : 0;
    case Operation::kGreaterOrEqual: return a >= b ? 1 : 0;
  }
  // clang-format on
  return 0;
}

struct Signs {
  bool d : 1;
  bool a : 1;
  bool b : 1;
};

// A byte, half-word or word of a register.
struct Part {
  u8 bits : 6;
  u8 index : 2;
};

constexpr u32 merge(u32 into, s64 value, u32 bits, u32 index) {
  const u32 mask = ~shift_left(~0U, bits) << bits * index;
  return (into & ~mask) | (static_cast<u32>(value) << bits * index & mask);
}

struct Scalar {
  Operation operation;
  Secondary secondary;
  Signs signs;
  Part d, a, b;
  bool saturates;
  bool wraps;  // a shift's amount
};

constexpr u32 compute_scalar(u32 a, u32 b, u32 c, Scalar how) {
  s64 right = packed_element(b, how.b.bits, how.b.index, how.signs.b);
  if (how.operation == Operation::kShiftLeft || how.operation == Operation::kShiftRight) {
    right = how.wraps ? right & 31 : std::min<s64>(right, 32);
  }
  s64 result = apply(how.operation, packed_element(a, how.a.bits, how.a.index, how.signs.a), right);
  if (how.saturates) result = static_cast<s64>(saturate(result, how.d.bits, how.signs.d));
  const s64 third = packed_element(c, 32, 0, how.signs.d);
  if (how.secondary == Secondary::kAdd) return result + third;
  if (how.secondary == Secondary::kMinimum) return std::min(result, third);
  if (how.secondary == Secondary::kMaximum) return std::max(result, third);
  return merge(c, result, how.d.bits, how.d.index);
}

constexpr Part kWord{32, 0};
// vadd.u32.u32.u32.sat, to a word and to .h1.
static_assert(
    compute_scalar(~0U, 2, 0,
                   {Operation::kAdd, Secondary::kNone, {}, kWord, kWord, kWord, true, false}) ==
    ~0U);
static_assert(
    compute_scalar(0xffff, 2, 7,
                   {Operation::kAdd, Secondary::kNone, {}, {16, 1}, kWord, kWord, true, false}) ==
    0xffff0007);

struct MultiplyAdd {
  Signs signs;
  Part a, b;
  bool negates_product;
  bool negates_c;
  bool plus_one;
  bool saturates;
  u8 shift;
};

constexpr u32 multiply_add(u32 a, u32 b, u32 c, MultiplyAdd how) {
  const bool is_signed = how.signs.a || how.signs.b || how.negates_product || how.negates_c;
  const s128 product = s128{packed_element(a, how.a.bits, how.a.index, how.signs.a)} *
                       packed_element(b, how.b.bits, how.b.index, how.signs.b);
  const s64 third = packed_element(c, 32, 0, is_signed);
  const s128 sum = (how.negates_product ? -product : product) + (how.negates_c ? -third : third) +
                   (how.plus_one ? 1 : 0);
  return how.saturates ? saturate(sum >> how.shift, 32, is_signed) : sum >> how.shift;
}

struct Simd {
  u16 a_selector;  // a nibble for each element, which names one of b:a
  u16 b_selector;
  Operation operation;
  u8 written;  // a bit for each element
  Signs signs;
  bool saturates : 1;
  bool accumulates : 1;
};

template <u32 kElements>
constexpr u32 compute_simd(u32 a, u32 b, u32 c, Simd how) {
  constexpr u32 kBits = 32 / kElements;
  const u64 both = u64{b} << 32 | a;
  for (u32 i = 0; i < kElements; ++i) {
    if (!has_lane(how.written, i)) continue;
    s64 result =
        apply(how.operation, packed_element(both, kBits, how.a_selector >> 4 * i & 7, how.signs.a),
              packed_element(both, kBits, how.b_selector >> 4 * i & 7, how.signs.b));
    if (how.saturates) result = static_cast<s64>(saturate(result, kBits, how.signs.d));
    c = how.accumulates ? c + static_cast<u32>(result) : merge(c, result, kBits, i);
  }
  return c;
}

bool take_sign(Decoder& decoder) {
  return take_type_among(decoder, {Type::kU32, Type::kS32}) == Type::kS32;
}

// vset has a comparison in place of the destination's type.
std::pair<Operation, Signs> take_operation(Decoder& decoder, Operation operation) {
  if (operation != Operation::kEqual) {
    return {operation, {take_sign(decoder), take_sign(decoder), take_sign(decoder)}};
  }
  const auto comparison = decoder.take_one_of({"eq", "ne", "lt", "le", "gt", "ge"});
  if (!comparison) decoder.refuse();
  return {static_cast<Operation>(static_cast<u32>(operation) + *comparison),
          {false, take_sign(decoder), take_sign(decoder)}};
}

std::string_view selector_of(const Decoder& decoder, std::size_t index) {
  const Operand& operand = decoder.operand(index);
  return operand.kind == Operand::Kind::kRegister ? operand.name : std::string_view();
}

// The digits of a selector such as b3210, a nibble each.
u32 digits_of(const Decoder& decoder, std::string_view selector, char letter, u32 limit) {
  require(decoder, selector.size() >= 2 && selector.size() <= 5 && selector[0] == letter);
  u32 digits = 0;
  for (const char digit : selector.substr(1)) {
    require(decoder, static_cast<u32>(digit - '0') < limit);
    digits = digits << 4 | (digit - '0');
  }
  return digits;
}

Part part_of(const Decoder& decoder, std::size_t index) {
  const std::string_view selector = selector_of(decoder, index);
  if (selector.empty()) return kWord;
  require(decoder, selector.size() == 2);
  if (selector[0] == 'b') return {8, static_cast<u8>(digits_of(decoder, selector, 'b', 4))};
  return {16, static_cast<u8>(digits_of(decoder, selector, 'h', 2))};
}

void emit_video(Decoder& decoder, Handler run, u64 immediate) {
  std::vector<Typed> sources;
  for (std::size_t i = 1; i <= 3; ++i) {
    Operand source = i < 3 || decoder.operand_count() > 3 ? decoder.operand(i) : literal(0);
    source.negated = false;
    sources.push_back({source, Type::kB32});
  }
  decoder.emit(run, {{decoder.operand(0), Type::kB32}}, sources, Flow::kComputes, immediate);
}

template <Operation kOperation>
void decode_scalar(Decoder& decoder) {
  const auto [operation, signs] = take_operation(decoder, kOperation);
  const bool shifts = operation == Operation::kShiftLeft || operation == Operation::kShiftRight;
  require(decoder, !shifts || !signs.b);
  const Scalar how{operation,
                   static_cast<Secondary>(decoder.take_one_of({"add", "min", "max"}).value_or(3)),
                   signs,
                   part_of(decoder, 0),
                   part_of(decoder, 1),
                   part_of(decoder, 2),
                   decoder.take("sat"),
                   shifts && decoder.take_one_of({"clamp", "wrap"}) == 1};
  emit_video(decoder, lanewise<compute_scalar>, to_immediate(how));
}

void decode_vmad(Decoder& decoder) {
  const MultiplyAdd how{take_operation(decoder, Operation::kAdd).second,
                        part_of(decoder, 1),
                        part_of(decoder, 2),
                        decoder.operand(1).negated != decoder.operand(2).negated,
                        decoder.operand(3).negated,
                        decoder.take("po"),
                        decoder.take("sat"),
                        static_cast<u8>(decoder.take("shr7")    ? 7
                                        : decoder.take("shr15") ? 15
                                                                : 0)};
  emit_video(decoder, lanewise<multiply_add>, to_immediate(how));
}

template <Operation kOperation, u32 kElements>
void decode_simd(Decoder& decoder) {
  const auto digits = [&](std::size_t index, u32 limit, u32 otherwise) {
    const std::string_view selector = selector_of(decoder, index);
    return static_cast<u16>(selector.empty()
                                ? otherwise
                                : digits_of(decoder, selector, kElements == 4 ? 'b' : 'h', limit));
  };
  const std::string_view mask = selector_of(decoder, 0);
  u8 written = mask.empty() ? 0xf : 0;
  for (u32 i = 0; i + 1 < mask.size(); ++i) written |= 1 << (digits(0, kElements, 0) >> 4 * i & 3);
  const auto [operation, signs] = take_operation(decoder, kOperation);
  const Simd how{digits(1, 2 * kElements, 0x3210),
                 digits(2, 2 * kElements, kElements == 4 ? 0x7654 : 0x32),
                 operation,
                 written,
                 signs,
                 decoder.take("sat"),
                 decoder.take("add")};
  emit_video(decoder, lanewise<compute_simd<kElements>>, to_immediate(how));
}

constexpr std::string_view kAll = "all forms";

constexpr InstructionForm kForms[] = {
    {Opcode::kVadd, decode_scalar<Operation::kAdd>, kAll},
    {Opcode::kVsub, decode_scalar<Operation::kSubtract>, kAll},
    {Opcode::kVabsdiff, decode_scalar<Operation::kAbsoluteDifference>, kAll},
    {Opcode::kVmin, decode_scalar<Operation::kMinimum>, kAll},
    {Opcode::kVmax, decode_scalar<Operation::kMaximum>, kAll},
    {Opcode::kVshl, decode_scalar<Operation::kShiftLeft>, kAll},
    {Opcode::kVshr, decode_scalar<Operation::kShiftRight>, kAll},
    {Opcode::kVset, decode_scalar<Operation::kEqual>, kAll},
    {Opcode::kVmad, decode_vmad, kAll},
    {Opcode::kVadd2, decode_simd<Operation::kAdd, 2>, kAll},
    {Opcode::kVsub2, decode_simd<Operation::kSubtract, 2>, kAll},
    {Opcode::kVavrg2, decode_simd<Operation::kAverage, 2>, kAll},
    {Opcode::kVabsdiff2, decode_simd<Operation::kAbsoluteDifference, 2>, kAll},
    {Opcode::kVmin2, decode_simd<Operation::kMinimum, 2>, kAll},
    {Opcode::kVmax2, decode_simd<Operation::kMaximum, 2>, kAll},
    {Opcode::kVset2, decode_simd<Operation::kEqual, 2>, kAll},
    {Opcode::kVadd4, decode_simd<Operation::kAdd, 4>, kAll},
    {Opcode::kVsub4, decode_simd<Operation::kSubtract, 4>, kAll},
    {Opcode::kVavrg4, decode_simd<Operation::kAverage, 4>, kAll},
    {Opcode::kVabsdiff4, decode_simd<Operation::kAbsoluteDifference, 4>, kAll},
    {Opcode::kVmin4, decode_simd<Operation::kMinimum, 4>, kAll},
    {Opcode::kVmax4, decode_simd<Operation::kMaximum, 4>, kAll},
    {Opcode::kVset4, decode_simd<Operation::kEqual, 4>, kAll},
};

}  // namespace

Forms video_forms() { return kForms; }

}  // namespace gridlock::machine::arithmetic
