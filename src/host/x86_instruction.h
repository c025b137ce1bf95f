// One decoded instruction of the program, on x86-64.
#pragma once

#include <Zydis/Zydis.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>

namespace gridlock::host {

struct Instruction {
  std::uintptr_t address;
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> all_operands;

  std::span<const ZydisDecodedOperand> operands() const {
    return {all_operands.data(), decoded.operand_count};
  }
  std::uintptr_t next() const { return address + decoded.length; }
};

inline std::optional<Instruction> decode(std::uintptr_t address) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  Instruction instruction{address, {}, {}};
  const ZyanStatus status = ZydisDecoderDecodeFull(
      &decoder, reinterpret_cast<const void*>(address), ZYDIS_MAX_INSTRUCTION_LENGTH,
      &instruction.decoded, instruction.all_operands.data());
  return ZYAN_SUCCESS(status) ? std::optional(instruction) : std::nullopt;
}

inline bool is_one_of(const Instruction& instruction,
                      std::initializer_list<ZydisMnemonic> mnemonics) {
  return std::ranges::find(mnemonics, instruction.decoded.mnemonic) != mnemonics.end();
}

inline bool writes(const ZydisDecodedOperand& operand) {
  return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
}

inline ZydisRegister enclosing(ZydisRegister name) {
  return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
}

// Of a general register of 64 bits.
inline std::optional<int> index_in_context(ZydisRegister name) {
  constexpr std::array kInZydisOrder = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                        REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                        REG_R12, REG_R13, REG_R14, REG_R15};
  if (name < ZYDIS_REGISTER_RAX || name > ZYDIS_REGISTER_R15) return std::nullopt;
  return kInZydisOrder[name - ZYDIS_REGISTER_RAX];
}

inline std::uintptr_t address_of(const ZydisDecodedOperand& operand, const Instruction& instruction,
                                 const mcontext_t& machine) {
  const auto value_of = [&](ZydisRegister name) -> std::uintptr_t {
    if (name == ZYDIS_REGISTER_RIP) return instruction.next();
    const std::optional<int> index = index_in_context(name);
    return index ? machine.gregs[*index] : 0;
  };
  return value_of(operand.mem.base) + value_of(operand.mem.index) * operand.mem.scale +
         operand.mem.disp.value;
}

}  // namespace gridlock::host
