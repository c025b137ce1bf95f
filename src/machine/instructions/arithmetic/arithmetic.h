// What the families that compute on registers have in common.
#pragma once

#include <initializer_list>
#include <span>
#include <string_view>

#include "isa/decode/decoder.h"
#include "machine/instructions/arithmetic/lanewise.h"
#include "machine/instructions/instruction_set.h"

namespace gridlock::machine::arithmetic {

using ptx::Operand;
using ptx::Type;

// For InstructionForm::claims. No instruction meets two of them.
bool on_integers(const ptx::Instruction& instruction);
bool sets_carry(const ptx::Instruction& instruction);
bool on_floats(const ptx::Instruction& instruction);  // f32 or f64
bool approximates(const ptx::Instruction& instruction);
bool on_halves(const ptx::Instruction& instruction);

// Each refuses the instruction if it is otherwise.
void require(const Decoder& decoder, bool condition);
Type take_type_among(Decoder& decoder, std::initializer_list<Type> types);
const Operand& vector_operand(const Decoder& decoder, std::size_t index, std::size_t length);

// Emits `run` on the instruction's own operands, whose types are given: the destination's first.
void emit(Decoder& decoder, Handler run, std::initializer_list<Type> types,
          Flow flow = Flow::kComputes, u64 immediate = 0);
// Likewise, where the destination and its `sources` have one type.
void emit_uniform(Decoder& decoder, Handler run, Type type, std::size_t sources,
                  Flow flow = Flow::kComputes, u64 immediate = 0);
// Emits `run` into a new temporary, and gives that.
Typed compute(Decoder& decoder, Handler run, Type type, const std::vector<Typed>& sources,
              Flow flow = Flow::kComputes, u64 immediate = 0);

// lower(decoder, "add.u32", {d, a, b}), and the same into a new temporary.
void lower(Decoder& decoder, std::string_view spelling, std::vector<Operand> operands,
           std::optional<Operand> guard = {});
Operand lower_to(Decoder& decoder, Type type, std::string_view spelling,
                 std::vector<Operand> sources);

// The value of an integer literal, for the instructions that are quicker with one.
std::optional<u64> literal_at(const Decoder& decoder, std::size_t index);

Operand literal(s64 value);
Operand vector_of(std::vector<Operand> elements);
Operand negation_of(Operand predicate);

// pick(T{}), for the C++ type of a PTX integer of 16 bits or more. Bit types count as unsigned.
template <class Pick>
Handler for_integer(const Decoder& decoder, Type type, Pick pick) {
  if (type == Type::kU16 || type == Type::kB16) return pick(u16{});
  if (type == Type::kU32 || type == Type::kB32) return pick(u32{});
  if (type == Type::kU64 || type == Type::kB64) return pick(u64{});
  if (type == Type::kS16) return pick(s16{});
  if (type == Type::kS32) return pick(s32{});
  if (type == Type::kS64) return pick(s64{});
  decoder.refuse();
}

// The handler for 16, 32 or 64 bits. A null one refuses the instruction.
Handler by_size(const Decoder& decoder, Type type, Handler for16, Handler for32, Handler for64);

// Helpers on one lane that several families use.

__extension__ using u128 = unsigned __int128;
__extension__ using s128 = __int128;

// PTX clamps a shift's amount, where C++ leaves it undefined.
constexpr u32 shift_left(u32 a, u32 amount) { return amount < 32 ? a << amount : 0; }
constexpr u32 shift_right(u32 a, u32 amount) { return amount < 32 ? a >> amount : 0; }

// A copy of some bits. A loop that copied all of them would become a slow call of memcpy.
enum class KeptBits : u32 { kAll = ~u32{0} };
constexpr u32 keep(u32 a, KeptBits kept) { return a & static_cast<u32>(kept); }

// Element `index` of those that are `bits` wide in `packed`, extended.
constexpr s64 packed_element(u64 packed, u32 bits, u32 index, bool is_signed) {
  const u64 at_top = packed >> bits * index << (64 - bits);
  return is_signed ? static_cast<s64>(at_top) >> (64 - bits)
                   : static_cast<s64>(at_top >> (64 - bits));
}

// The nearest value that an integer of up to 64 bits can hold.
constexpr s128 saturate(s128 value, u32 bits, bool is_signed) {
  const s128 highest = (s128{1} << (is_signed ? bits - 1 : bits)) - 1;
  const s128 lowest = is_signed ? -highest - 1 : 0;
  return value < lowest ? lowest : value > highest ? highest : value;
}

// Applies an operation on 16 bits to both halves of a register.
template <auto f, class... Packed>
constexpr u32 on_both_halves(Packed... packed) {
  return static_cast<u16>(f(packed...)) | static_cast<u32>(f((packed >> 16)...)) << 16;
}

}  // namespace gridlock::machine::arithmetic
