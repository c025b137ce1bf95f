// Turns the instructions of one function into steps.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isa/decode/code.h"
#include "isa/decode/decoder.h"
#include "isa/decode/program_builder.h"

namespace gridlock::isa {

class Lowering final : public Decoder {
 public:
  Lowering(ProgramBuilder& builder, const Symbol& function, Routine& routine);

  Code& lower_body();
  u32 add_site_at(const ptx::Instruction& statement, const Site& site = {}) {
    statement_ = &statement;
    return add_site(site);
  }
  Code& code() { return code_; }
  const ptx::Body& body() const { return body_; }
  // The steps of an instruction that is not in the body, as if it stood on the line of `beside`.
  std::vector<Step> lower_apart(const ptx::Instruction& instruction,
                                const ptx::Instruction& beside);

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
  Opcode opcode() const override { return current_.opcode; }
  ProgramBuilder& builder() override { return builder_; }
  bool in_kernel() const override { return function_.function->is_kernel; }
  const ptx::Module& module() const override { return *function_.part; }
  const Symbol* symbol(const ptx::Operand& operand) const override;
  void copy(const Typed& destination, const Typed& source) override;
  void branch_to(const ptx::Operand& label) override;
  void set_flow(Flow flow) override { code_.steps[latest_].op.flow = flow; }
  void mark_as_sum() override { code_.steps[latest_].is_sum = true; }
  void fuses_into(Handler fused) override { code_.steps[latest_].with_sum = fused; }
  u32 add_site(const Site& site) override;
  AddressOperand address(const ptx::Operand& operand, ptx::Space space) override;
  std::optional<ptx::Operand> argument_at(const ptx::Operand& address, u32 skip,
                                          ptx::Type type) override;
  std::optional<LocalRange> local_range(const ptx::Operand& operand) const override;

 private:
  struct Current {
    const ptx::Instruction* instruction = nullptr;
    Opcode opcode = Opcode::kMov;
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
  const Intrinsics& intrinsics() const { return builder_.instruction_set().intrinsics(); }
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
};

}  // namespace gridlock::isa
