// How a family of instructions turns PTX into operations.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "isa/op.h"
#include "ptx/syntax.h"

namespace gridlock::isa {

// An operand with the type that it is read or written as. A literal is converted to that type.
// It may be a register, a special register, a literal, a variable's address, !%p or a sink.
struct Typed {
  ptx::Operand operand;
  ptx::Type type;
};

struct Site;

// One instruction being decoded. If a modifier is left that nobody took, or refuse() is called,
// the instruction is unsupported: it stops the check when a thread reaches it.
class Decoding {
 public:
  virtual ~Decoding() = default;

  virtual const ptx::Instruction& instruction() const = 0;
  const ptx::Operand& operand(std::size_t index) const;  // refuses if there is none
  std::size_t operand_count() const { return instruction().operands.size(); }

  // Each takes the first such modifier that is left.
  virtual bool take(std::string_view modifier) = 0;
  std::optional<std::size_t> take_one_of(std::initializer_list<std::string_view> modifiers);
  virtual ptx::Type take_type() = 0;  // refuses if there is none
  virtual std::span<const std::string_view> modifiers_left() const = 0;

  [[noreturn]] void refuse() const;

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
  // Decodes a simpler instruction as a part of this one, on the same source line. Without a guard
  // of its own it gets this one's.
  virtual void lower(const ptx::Instruction& part) = 0;

  virtual ptx::Operand temporary(ptx::Type type) = 0;
  virtual ptx::Operand carry_flag() = 0;  // a u32 register that holds 0 or 1
  virtual ptx::Type register_type(const ptx::Operand& operand) const = 0;

  // For instructions that the scheduler or the checks must know of: emit(), with its site to fill.
  virtual Site& emit_at_site(Control control, Handler run, const std::vector<Typed>& destinations,
                             const std::vector<Typed>& sources, u64 immediate = 0) = 0;
  // Where a variable or symbol lies, if the operand is one.
  virtual std::optional<ptx::Space> space_of(const ptx::Operand& operand) const = 0;
};

struct InstructionForm {
  std::string_view opcode;
  void (*decode)(Decoding&);
  std::string_view supported;  // for the manual: "u16 to u64, s16 to s64; .sat, .cc"
  // Where families share an opcode (add.s32, add.f32): whether this instruction is this family's.
  bool (*claims)(const ptx::Instruction&) = nullptr;
};

}  // namespace gridlock::isa
