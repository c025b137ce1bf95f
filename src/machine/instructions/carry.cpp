// Arithmetic through the carry flag, for integers of many words.
#include "machine/instructions/arithmetic.h"

namespace gridlock::machine::arithmetic {
namespace {

template <class T>
constexpr std::pair<T, u32> add_carrying(T a, T b, u32 carry) {
  const T partial = a + b, sum = partial + carry;
  return {sum, static_cast<u32>(partial < a) | static_cast<u32>(sum < partial)};
}

// The flag is set where nothing was borrowed, as if the complement had been added. Code that mixes
// additions and subtractions in one chain can tell.
template <class T>
constexpr std::pair<T, u32> subtract_borrowing(T a, T b, u32 carry) {
  return add_carrying<T>(a, ~b, carry);
}

enum class Operation : u8 { kAdd, kSubtract, kMultiplyAdd };

template <Operation kOperation, bool kReadsCarry>
void decode(Decoding& decoding) {
  constexpr bool kSubtracts = kOperation == Operation::kSubtract;
  const Type type = take_type_among(decoding, {Type::kU32, Type::kS32, Type::kU64, Type::kS64});
  require(decoding, decoding.operand_count() == (kOperation == Operation::kMultiplyAdd ? 4 : 3));
  Operand a = decoding.operand(1), b = decoding.operand(2);
  if (kOperation == Operation::kMultiplyAdd) {
    const bool high = decoding.take("hi");
    require(decoding, high || decoding.take("lo"));
    a = lower_to(decoding, type, (high ? "mul.hi." : "mul.lo.") + std::string(ptx::name_of(type)),
                 {a, b});
    b = decoding.operand(3);
  }
  const Operand carry_in = kReadsCarry ? decoding.carry_flag() : literal(kSubtracts ? 1 : 0);
  const Operand carry_out = decoding.take("cc") ? decoding.carry_flag() : Operand{};
  const Handler run = kSubtracts
                          ? by_size(decoding, type, nullptr, lanewise<subtract_borrowing<u32>>,
                                    lanewise<subtract_borrowing<u64>>)
                          : by_size(decoding, type, nullptr, lanewise<add_carrying<u32>>,
                                    lanewise<add_carrying<u64>>);
  decoding.emit(run, {{decoding.operand(0), type}, {carry_out, Type::kU32}},
                {{a, type}, {b, type}, {carry_in, Type::kU32}});
}

constexpr InstructionForm kForms[] = {
    {"add", decode<Operation::kAdd, false>, ".cc on 32 and 64-bit integers", sets_carry},
    {"sub", decode<Operation::kSubtract, false>, ".cc on 32 and 64-bit integers", sets_carry},
    {"mad", decode<Operation::kMultiplyAdd, false>, ".cc on 32 and 64-bit integers", sets_carry},
    {"addc", decode<Operation::kAdd, true>, "32 and 64-bit integers; .cc"},
    {"subc", decode<Operation::kSubtract, true>, "32 and 64-bit integers; .cc"},
    {"madc", decode<Operation::kMultiplyAdd, true>, "32 and 64-bit integers; .lo, .hi, .cc"},
};

}  // namespace

Forms carry_forms() { return kForms; }

}  // namespace gridlock::machine::arithmetic
