// Every instruction that the machine runs.
#pragma once

#include <string_view>
#include <vector>

#include "isa/decode/lowering.h"
#include "machine/isa_names.h"

namespace gridlock::machine {

// An instruction that touches memory, other lanes or the program counter.
struct MachineForm {
  std::string_view opcode;
  void (*decode)(Lowering&);
  std::string_view supported;  // for the manual
};

std::vector<MachineForm> address_instructions();
std::vector<MachineForm> async_copy_instructions();
std::vector<MachineForm> atomic_instructions();
std::vector<MachineForm> barrier_instructions();
std::vector<MachineForm> control_instructions();
std::vector<MachineForm> load_store_instructions();
std::vector<MachineForm> mbarrier_instructions();
std::vector<MachineForm> warp_instructions();

// Every family that is a function of registers alone, or is lowered to other instructions.
std::vector<InstructionForm> arithmetic_instructions();

// All of the above. The rest are arithmetic_instructions().
std::vector<MachineForm> machine_instructions();

void decode_instruction(Lowering& lowering);

}  // namespace gridlock::machine
