// The table of instructions, which the machine fills and the decoder looks up.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "isa/op.h"
#include "ptx/syntax.h"

namespace gridlock::isa {

class Decoder;

struct InstructionForm {
  Opcode opcode;
  void (*decode)(Decoder&);
  std::string_view supported;  // for the manual: "u16 to u64, s16 to s64; .sat, .cc"
  // Where families share an opcode (add.s32, add.f32): whether this instruction is this family's.
  bool (*claims)(const ptx::Instruction&) = nullptr;
};
using Forms = std::span<const InstructionForm>;

// Operations that decoding itself emits, whatever the instruction.
struct Intrinsics {
  Handler copy;  // as many planes as the immediate says
  Handler invert;
  Handler extend_zero;  // one plane to two
  Handler extend_sign;
  Handler read_local_base;  // plus the immediate
  Handler read_clock;       // shifted down by the immediate
  // Its operands are a flag, twice, and a register that is unwritten in the lanes where that is
  // zero.
  Handler test_written;
  Handler probe_registers;  // tells of the RegisterProbe that is its immediate
  Handler refuse;           // throws Unsupported, with the refusal that the immediate numbers
};

class InstructionSet {
 public:
  InstructionSet(std::span<const Forms> families, const Intrinsics& intrinsics);

  const std::vector<InstructionForm>& forms() const { return forms_; }
  const Intrinsics& intrinsics() const { return intrinsics_; }
  const InstructionForm* find(const ptx::Instruction& instruction) const;  // or null

 private:
  std::vector<InstructionForm> forms_;
  std::array<std::vector<u32>, kOpcodes> by_opcode_;  // indexes; forms that claim come first
  Intrinsics intrinsics_;
};

}  // namespace gridlock::isa
