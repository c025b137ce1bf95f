// How a family of instructions turns PTX into operations.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isa/program.h"
#include "ptx/syntax.h"

namespace gridlock::isa {

// An operand with the type that it is read or written as. A literal is converted to that type.
// It may be a register, a special register, a literal, a variable's address, !%p or a sink.
struct Typed {
  ptx::Operand operand;
  ptx::Type type;
};

inline ptx::Operand integer_operand(s64 value) {
  return {.kind = ptx::Operand::Kind::kInteger, .value = value};
}

inline ptx::Operand address_operand(const ptx::Operand& address) {
  return {.kind = ptx::Operand::Kind::kAddress, .elements = {address}};
}

// A memory operand. The base has one plane in shared and local memory, else two.
struct AddressOperand {
  Typed base;
  s64 offset = 0;
  ptx::Space space = ptx::Space::kGeneric;
};

class ProgramBuilder;
struct Symbol;

// One instruction being decoded. If a modifier is left that nobody took, or refuse() is called,
// the instruction is unsupported: it stops the check when a thread reaches it.
class Decoder {
 public:
  virtual ~Decoder() = default;

  virtual const ptx::Instruction& instruction() const = 0;
  virtual Opcode opcode() const = 0;
  const ptx::Operand& operand(std::size_t index) const;  // refuses if there is none
  std::size_t operand_count() const { return instruction().operands.size(); }

  // Each takes the first such modifier that is left.
  virtual bool take(std::string_view modifier) = 0;
  std::optional<std::size_t> take_one_of(std::initializer_list<std::string_view> modifiers);
  virtual ptx::Type take_type() = 0;  // refuses if there is none
  virtual std::span<const std::string_view> modifiers_left() const = 0;

  [[noreturn]] void refuse() const;
  [[noreturn]] void refuse_because(const std::string& reason) const;

  // Adds an operation under the instruction's guard. The handler finds the destinations and then
  // the sources in op[0], op[1], ... Any of them may share a register, so read all, then write.
  // It must do nothing but write its destinations, in full: it may be run more than once.
  virtual void emit(Handler run, const std::vector<Typed>& destinations,
                    const std::vector<Typed>& sources, Flow flow = Flow::kComputes,
                    u64 immediate = 0) = 0;
  // Likewise, for a handler that reads across lanes (mma). It waits for the whole warp.
  virtual void emit_for_whole_warp(Handler run, const std::vector<Typed>& destinations,
                                   const std::vector<Typed>& sources, Flow flow = Flow::kComputes,
                                   u64 immediate = 0) = 0;
  virtual void copy(const Typed& destination, const Typed& source) = 0;
  virtual void branch_to(const ptx::Operand& label) = 0;
  // Decodes a simpler instruction as a part of this one, on the same source line. Without a guard
  // of its own it gets this one's.
  virtual void lower(const ptx::Instruction& part) = 0;

  // These three describe the latest operation.
  virtual void set_flow(Flow flow) = 0;
  virtual void mark_as_sum() = 0;  // it adds two integers, and wraps
  // `fused` does its work and that of a sum of its result, whose other source it takes last.
  virtual void fuses_into(Handler fused) = 0;

  virtual ptx::Operand temporary(ptx::Type type) = 0;
  virtual ptx::Operand carry_flag() = 0;  // a u32 register that holds 0 or 1
  virtual ptx::Type register_type(const ptx::Operand& operand) const = 0;

  // For instructions that the scheduler or the checks must know of: emit(), with its site to fill.
  virtual Site& emit_at_site(Control control, Handler run, const std::vector<Typed>& destinations,
                             const std::vector<Typed>& sources, u64 immediate = 0) = 0;
  virtual u32 add_site(const Site& site) = 0;  // one more for the same instruction

  virtual AddressOperand address(const ptx::Operand& operand, ptx::Space space) = 0;
  // The bytes of a kernel's parameter, if the address names them outright.
  virtual std::optional<ptx::Operand> argument_at(const ptx::Operand& address, u32 skip,
                                                  ptx::Type type) = 0;
  // Where a call's argument or result lies. Only .param variables lie anywhere.
  virtual std::optional<LocalRange> local_range(const ptx::Operand& operand) const = 0;
  // Where a variable or symbol lies, if the operand is one.
  virtual std::optional<ptx::Space> space_of(const ptx::Operand& operand) const = 0;
  virtual const Symbol* symbol(const ptx::Operand& operand) const = 0;
  virtual bool in_kernel() const = 0;
  virtual const ptx::Module& module() const = 0;
  virtual ProgramBuilder& builder() = 0;
};

}  // namespace gridlock::isa
