// One decoded instruction of the program, on x86-64.
#pragma once

#include <Zydis/Zydis.h>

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

}  // namespace gridlock::host
