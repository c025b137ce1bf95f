// Arithmetic through the carry flag, for integers of many words.
#include "machine/instructions/arithmetic/arithmetic.h"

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
void decode(Decoder& decoder) {
  constexpr bool kSubtracts = kOperation == Operation::kSubtract;
  const Type type = take_type_among(decoder, {Type::kU32, Type::kS32, Type::kU64, Type::kS64});
  require(decoder, decoder.operand_count() == (kOperation == Operation::kMultiplyAdd ? 4 : 3));
  Operand a = decoder.operand(1), b = decoder.operand(2);
  if (kOperation == Operation::kMultiplyAdd) {
    const bool high = decoder.take("hi");
    require(decoder, high || decoder.take("lo"));
    a = lower_to(decoder, type, (high ? "mul.hi." : "mul.lo.") + std::string(ptx::name_of(type)),
                 {a, b});
    b = decoder.operand(3);
  }
  const Operand carry_in = kReadsCarry ? decoder.carry_flag() : literal(kSubtracts ? 1 : 0);
  const Operand carry_out = decoder.take("cc") ? decoder.carry_flag() : Operand{};
  const Handler run = kSubtracts
                          ? by_size(decoder, type, nullptr, lanewise<subtract_borrowing<u32>>,
                                    lanewise<subtract_borrowing<u64>>)
                          : by_size(decoder, type, nullptr, lanewise<add_carrying<u32>>,
                                    lanewise<add_carrying<u64>>);
  decoder.emit(run, {{decoder.operand(0), type}, {carry_out, Type::kU32}},
               {{a, type}, {b, type}, {carry_in, Type::kU32}});
}

constexpr InstructionForm kForms[] = {
    {Opcode::kAdd, decode<Operation::kAdd, false>, ".cc on 32 and 64-bit integers", sets_carry},
    {Opcode::kSub, decode<Operation::kSubtract, false>, ".cc on 32 and 64-bit integers",
     sets_carry},
    {Opcode::kMad, decode<Operation::kMultiplyAdd, false>, ".cc on 32 and 64-bit integers",
     sets_carry},
    {Opcode::kAddc, decode<Operation::kAdd, true>, "32 and 64-bit integers; .cc"},
    {Opcode::kSubc, decode<Operation::kSubtract, true>, "32 and 64-bit integers; .cc"},
    {Opcode::kMadc, decode<Operation::kMultiplyAdd, true>, "32 and 64-bit integers; .lo, .hi, .cc"},
};

}  // namespace

Forms carry_forms() { return kForms; }

}  // namespace gridlock::machine::arithmetic
