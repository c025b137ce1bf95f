#include "isa/instruction_set.h"

namespace gridlock::isa {

InstructionSet::InstructionSet(std::span<const Forms> families, const Intrinsics& intrinsics)
    : intrinsics_(intrinsics) {
  for (const Forms family : families) {
    for (const InstructionForm& form : family) {
      std::vector<u32>& same = by_opcode_[static_cast<std::size_t>(form.opcode)];
      same.insert(form.claims != nullptr ? same.begin() : same.end(), forms_.size());
      forms_.push_back(form);
    }
  }
}

const InstructionForm* InstructionSet::find(const ptx::Instruction& instruction) const {
  const std::optional<Opcode> opcode = opcode_named(instruction.opcode);
  if (!opcode) return nullptr;
  for (const u32 index : by_opcode_[static_cast<std::size_t>(*opcode)]) {
    const InstructionForm& form = forms_[index];
    if (form.claims == nullptr || form.claims(instruction)) return &form;
  }
  return nullptr;
}

}  // namespace gridlock::isa
