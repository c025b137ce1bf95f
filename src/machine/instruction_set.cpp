#include "machine/instruction_set.h"

#include <unordered_map>

#include "isa/decode/lowering.h"

namespace gridlock::machine {
namespace {

struct Decoders {
  void (*machine)(Lowering&) = nullptr;
  std::vector<InstructionForm> arithmetic;
};

std::unordered_map<std::string_view, Decoders> by_opcode() {
  std::unordered_map<std::string_view, Decoders> table;
  for (const MachineForm& form : machine_instructions()) table[form.opcode].machine = form.decode;
  for (const InstructionForm& form : arithmetic_instructions()) {
    std::vector<InstructionForm>& forms = table[form.opcode].arithmetic;
    forms.insert(form.claims != nullptr ? forms.begin() : forms.end(), form);
  }
  return table;
}

}  // namespace

std::vector<MachineForm> machine_instructions() {
  std::vector<MachineForm> all;
  for (const auto family :
       {load_store_instructions, atomic_instructions, address_instructions, barrier_instructions,
        mbarrier_instructions, async_copy_instructions, warp_instructions, control_instructions}) {
    for (const MachineForm& form : family()) all.push_back(form);
  }
  return all;
}

void decode_instruction(Lowering& lowering) {
  // Never destroyed: work that is still queued at exit is decoded after static destructors start.
  static const auto& table = *new auto(by_opcode());
  const auto found = table.find(lowering.instruction().opcode);
  if (found == table.end()) lowering.refuse();
  if (found->second.machine != nullptr) return found->second.machine(lowering);
  for (const InstructionForm& form : found->second.arithmetic) {
    if (form.claims == nullptr || form.claims(lowering.instruction())) return form.decode(lowering);
  }
  lowering.refuse();
}

}  // namespace gridlock::machine
