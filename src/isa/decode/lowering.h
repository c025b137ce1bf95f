// Turns the instructions of one function into steps.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isa/decode/code.h"
#include "isa/decode/compile.h"
#include "isa/decode/decoding.h"
#include "isa/decode/program_builder.h"

namespace gridlock::isa {

inline ptx::Operand integer_operand(s64 value) {
  return {.kind = ptx::Operand::Kind::kInteger, .value = value};
}

// A memory operand. The base has one plane in shared and local memory, else two.
struct AddressOperand {
  Typed base;
  s64 offset = 0;
  ptx::Space space = ptx::Space::kGeneric;
};

class Lowering final : public Decoding {
 public:
  Lowering(ProgramBuilder& builder, const Symbol& function, Routine& routine);

  Code lower_body(const Amendments& amendments);

  const ptx::Instruction& instruction() const override { return *current_.instruction; }
  bool take(std::string_view modifier) override;
  ptx::Type take_type() override;
  std::span<const std::string_view> modifiers_left() const override { return current_.modifiers; }
  void emit(Handler run, const std::vector<Typed>& destinations, const std::vector<Typed>& sources,
            Flow flow = Flow::kComputes, u64 immediate = 0) override;
  void emit_for_whole_warp(Handler run, const std::vector<Typed>& destinations,
                           const std::vector<Typed>& sources, Flow flow = Flow::kComputes,
                           u64 immediate = 0) override;
  void lower(const ptx::Instruction& part) override;
  ptx::Operand temporary(ptx::Type type) override;
  ptx::Operand carry_flag() override;
  ptx::Type register_type(const ptx::Operand& operand) const override;
  Site& emit_at_site(Control control, Handler run, const std::vector<Typed>& destinations,
                     const std::vector<Typed>& sources, u64 immediate = 0) override;
  std::optional<ptx::Space> space_of(const ptx::Operand& operand) const override;

  // For the instructions that the machine itself must know of.
  [[noreturn]] void refuse_because(const std::string& reason) const;
  ProgramBuilder& builder() { return builder_; }
  bool in_kernel() const { return function_.function->is_kernel; }
  const Symbol* symbol(const ptx::Operand& operand) const;
  void copy(const Typed& destination, const Typed& source);
  void branch_to(const ptx::Operand& label);
  void set_flow(Flow flow) { code_.steps[latest_].op.flow = flow; }  // of the latest operation
  u32 add_site(const Site& site);  // one more for the same instruction
  AddressOperand address(const ptx::Operand& operand, ptx::Space space);
  // The bytes of a kernel's parameter, if the address names them outright.
  std::optional<ptx::Operand> argument_at(const ptx::Operand& address, u32 skip, ptx::Type type);
  // Where a call's argument or result lies. Only .param variables lie anywhere.
  std::optional<LocalRange> local_range(const ptx::Operand& operand) const;

 private:
  struct Current {
    const ptx::Instruction* instruction = nullptr;
    std::vector<std::string_view> modifiers{};
    std::optional<ptx::Operand> guard{};
  };
  struct Variable {
    ptx::Space space;
    u32 offset = 0;  // in local memory, or in the kernel's arguments
    u32 size = 0;
    const ptx::Variable* declaration = nullptr;
  };

  void place_variables();
  u32 reserve_local(u64 size, u32 alignment);
  void lower_or_refuse(const ptx::Instruction& instruction);
  void insert(Amendments::Change::Kind kind, bool for_block);
  Step& add_step(Control control, Handler run, const std::vector<Typed>& destinations,
                 const std::vector<Typed>& sources, u64 immediate);
  Slot source_slot(const Typed& source);
  Slot register_slot(const Typed& source);
  Slot address_slot(const ptx::Operand& operand, u32 planes);
  Slot shared_address(u32 array, s64 offset, u32 planes);
  Slot special_slot(const Typed& source);
  ptx::Operand bound_to(Slot slot, ptx::Type type);

  ProgramBuilder& builder_;
  const Symbol& function_;
  const ptx::Body& body_;
  Routine& routine_;
  Code code_;
  std::vector<ptx::Type> register_types_;
  std::vector<std::optional<Slot>> bound_;  // by register: it stands for a constant
  std::vector<Variable> variables_;
  ptx::Operand local_base_;
  std::optional<ptx::Operand> carry_;
  const ptx::Instruction* statement_ = nullptr;  // in the body; `current_` may be a part of it
  Current current_;
  std::size_t latest_ = 0;
  bool inserting_ = false;
};

}  // namespace gridlock::isa
