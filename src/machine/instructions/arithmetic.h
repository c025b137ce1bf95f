// What the families that compute on registers have in common.
#pragma once

#include <initializer_list>
#include <span>
#include <string_view>

#include "isa/decode/decoding.h"
#include "machine/instructions/lanewise.h"

namespace gridlock::machine::arithmetic {

using ptx::Operand;
using ptx::Type;
using Forms = std::span<const InstructionForm>;

Forms move_forms();
Forms integer_forms();
Forms carry_forms();
Forms bit_forms();
Forms compare_forms();
Forms float_forms();
Forms approximate_forms();
Forms half_forms();
Forms convert_forms();
Forms video_forms();
Forms matrix_forms();
Forms matrix_memory_forms();

// For InstructionForm::claims. No instruction meets two of them.
bool on_integers(const ptx::Instruction& instruction);
bool sets_carry(const ptx::Instruction& instruction);
bool on_floats(const ptx::Instruction& instruction);  // f32 or f64
bool approximates(const ptx::Instruction& instruction);
bool on_halves(const ptx::Instruction& instruction);

// Each refuses the instruction if it is otherwise.
void require(const Decoding& decoding, bool condition);
Type take_type_among(Decoding& decoding, std::initializer_list<Type> types);
const Operand& vector_operand(const Decoding& decoding, std::size_t index, std::size_t length);

// Emits `run` on the instruction's own operands, whose types are given: the destination's first.
void emit(Decoding& decoding, Handler run, std::initializer_list<Type> types,
          Flow flow = Flow::kComputes, u64 immediate = 0);
// Likewise, where the destination and its `sources` have one type.
void emit_uniform(Decoding& decoding, Handler run, Type type, std::size_t sources,
                  Flow flow = Flow::kComputes, u64 immediate = 0);
// Emits `run` into a new temporary, and gives that.
Typed compute(Decoding& decoding, Handler run, Type type, const std::vector<Typed>& sources,
              Flow flow = Flow::kComputes, u64 immediate = 0);

// lower(decoding, "add.u32", {d, a, b}), and the same into a new temporary.
void lower(Decoding& decoding, std::string_view spelling, std::vector<Operand> operands,
           std::optional<Operand> guard = {});
Operand lower_to(Decoding& decoding, Type type, std::string_view spelling,
                 std::vector<Operand> sources);

// The value of an integer literal, for the instructions that are quicker with one.
std::optional<u64> literal_at(const Decoding& decoding, std::size_t index);

Operand literal(s64 value);
Operand vector_of(std::vector<Operand> elements);
Operand negation_of(Operand predicate);

// pick(T{}), for the C++ type of a PTX integer of 16 bits or more. Bit types count as unsigned.
template <class Pick>
Handler for_integer(const Decoding& decoding, Type type, Pick pick) {
  if (type == Type::kU16 || type == Type::kB16) return pick(u16{});
  if (type == Type::kU32 || type == Type::kB32) return pick(u32{});
  if (type == Type::kU64 || type == Type::kB64) return pick(u64{});
  if (type == Type::kS16) return pick(s16{});
  if (type == Type::kS32) return pick(s32{});
  if (type == Type::kS64) return pick(s64{});
  decoding.refuse();
}

// The handler for 16, 32 or 64 bits. A null one refuses the instruction.
Handler by_size(const Decoding& decoding, Type type, Handler for16, Handler for32, Handler for64);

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
