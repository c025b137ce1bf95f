#include "host/machine_code.h"

#if defined(__x86_64__)

#include <sys/syscall.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "host/x86_instruction.h"

namespace gridlock::host {
namespace {

constexpr greg_t kTrapFlag = 0x100;
constexpr greg_t kFaultWasWrite = 0x2;
constexpr std::size_t kMostInstructionsFollowed = 256;

bool is_masked(const Instruction& instruction) {
  return instruction.decoded.avx.mask.reg > ZYDIS_REGISTER_K0 ||
         is_one_of(instruction, {ZYDIS_MNEMONIC_VMASKMOVPS, ZYDIS_MNEMONIC_VMASKMOVPD,
                                 ZYDIS_MNEMONIC_VPMASKMOVD, ZYDIS_MNEMONIC_VPMASKMOVQ});
}

// As strlen and its kin do, past both ends of their string.
bool scans_bytes(const Instruction& instruction) {
  return is_one_of(instruction,
                   {ZYDIS_MNEMONIC_PCMPEQB, ZYDIS_MNEMONIC_VPCMPEQB, ZYDIS_MNEMONIC_VPCMPB,
                    ZYDIS_MNEMONIC_PMINUB, ZYDIS_MNEMONIC_VPMINUB});
}

bool is_locked(const Instruction& instruction) {
  return (instruction.decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0 ||
         instruction.decoded.mnemonic == ZYDIS_MNEMONIC_XCHG;
}

NextInstruction next_system_call(const mcontext_t& machine) {
  const auto bytes = [&](int address, int size, bool writes) {
    return NextInstruction{{Access{static_cast<memory::Address>(machine.gregs[address]),
                                   static_cast<std::uint64_t>(machine.gregs[size]), writes,
                                   static_cast<std::uintptr_t>(machine.gregs[REG_RIP])}}};
  };
  switch (machine.gregs[REG_RAX]) {
    case SYS_munmap:
      return bytes(REG_RDI, REG_RSI, true);
    case SYS_write:
    case SYS_pwrite64:
      return bytes(REG_RSI, REG_RDX, false);
    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
    case SYS_vfork:
    case SYS_execve:
    case SYS_execveat:
    case SYS_rt_sigaction:
    case SYS_rt_sigprocmask:
    case SYS_rt_sigreturn:
      return {.can_be_stepped = false};
    default:
      return {};
  }
}

bool is_result(ZydisRegister name) { return enclosing(name) == ZYDIS_REGISTER_RAX; }

enum class Use { kNone, kReads, kOverwrites };

Use use_of_result(const Instruction& instruction) {
  if (instruction.decoded.mnemonic == ZYDIS_MNEMONIC_NOP) return Use::kNone;
  const auto operands = instruction.operands();
  const bool zeroes = instruction.decoded.mnemonic == ZYDIS_MNEMONIC_XOR &&
                      operands[0].type == operands[1].type &&
                      operands[0].reg.value == operands[1].reg.value;
  Use use = Use::kNone;
  for (const ZydisDecodedOperand& operand : operands) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      if (is_result(operand.mem.base) || is_result(operand.mem.index)) return Use::kReads;
    } else if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && is_result(operand.reg.value)) {
      if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0 && !zeroes) return Use::kReads;
      if ((operand.actions & ZYDIS_OPERAND_ACTION_WRITE) != 0 && operand.size >= 32) {
        use = Use::kOverwrites;
      }
    }
  }
  return use;
}

// A place in the code, and which return address a `ret` there leads to.
using Position = std::pair<std::uintptr_t, std::size_t>;

// Adds where the result goes next. False if that can't be told.
bool follow(const Instruction& instruction, std::size_t frame,
            std::span<const std::uintptr_t> returns, std::vector<Position>& paths) {
  const ZydisInstructionCategory category = instruction.decoded.meta.category;
  if (category == ZYDIS_CATEGORY_RET) {
    if (frame >= returns.size()) return false;
    paths.emplace_back(returns[frame], frame + 1);
    return true;
  }
  const bool calls = category == ZYDIS_CATEGORY_CALL;
  if (!calls && category != ZYDIS_CATEGORY_UNCOND_BR) paths.emplace_back(instruction.next(), frame);
  if (!calls && category != ZYDIS_CATEGORY_UNCOND_BR && category != ZYDIS_CATEGORY_COND_BR) {
    return true;
  }
  const ZydisDecodedOperand& target = instruction.operands().front();
  if (target.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    // The compiler may keep the result across a call to a function that it knows leaves it alone.
    paths.emplace_back(instruction.next() + target.imm.value.s, calls ? returns.size() : frame);
    return true;
  }
  // It can't know that of a call through a pointer, or into another library.
  return calls ||
         (target.type == ZYDIS_OPERAND_TYPE_MEMORY && target.mem.base == ZYDIS_REGISTER_RIP);
}

}  // namespace

Access faulting_access(memory::Address fault, const void* context) {
  const mcontext_t& machine = static_cast<const ucontext_t*>(context)->uc_mcontext;
  Access access{.address = fault,
                .size = 1,
                .writes = (machine.gregs[REG_ERR] & kFaultWasWrite) != 0,
                .instruction = static_cast<std::uintptr_t>(machine.gregs[REG_RIP])};
  if (fault == access.instruction) return access;
  const std::optional<Instruction> instruction = decode(access.instruction);
  if (!instruction || is_masked(*instruction)) return access;
  for (const ZydisDecodedOperand& operand : instruction->operands()) {
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
    const memory::Address start = address_of(operand, *instruction, machine);
    if (fault - start >= operand.size / 8U) continue;
    access.address = start;
    access.locked = is_locked(*instruction);
    access.size = scans_bytes(*instruction) ? 0 : operand.size / 8U;
  }
  return access;
}

NextInstruction next_instruction(const void* context) {
  const mcontext_t& machine = static_cast<const ucontext_t*>(context)->uc_mcontext;
  const std::optional<Instruction> instruction = decode(machine.gregs[REG_RIP]);
  if (!instruction) return {};
  if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL) return next_system_call(machine);
  const ZydisInstructionCategory category = instruction->decoded.meta.category;
  const bool repeats = (instruction->decoded.attributes & ZYDIS_ATTRIB_HAS_REP) != 0;
  NextInstruction next;
  if (is_masked(*instruction) || scans_bytes(*instruction) || category == ZYDIS_CATEGORY_PREFETCH ||
      category == ZYDIS_CATEGORY_WIDENOP || category == ZYDIS_CATEGORY_NOP ||
      category == ZYDIS_CATEGORY_XSAVE || category == ZYDIS_CATEGORY_XSAVEOPT ||
      (repeats && machine.gregs[REG_RCX] == 0)) {
    return next;
  }
  std::size_t count = 0;
  for (const ZydisDecodedOperand& operand : instruction->operands()) {
    // A push or a call names the stack pointer as it is afterwards.
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type != ZYDIS_MEMOP_TYPE_MEM ||
        operand.mem.segment == ZYDIS_REGISTER_FS || count == next.accesses.size() ||
        (operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
         operand.mem.base == ZYDIS_REGISTER_RSP)) {
      continue;
    }
    next.accesses[count++] = {
        address_of(operand, *instruction, machine),
        operand.size / 8U,
        writes(operand),
        instruction->address,
        is_locked(*instruction),
        is_one_of(*instruction,
                  {ZYDIS_MNEMONIC_MOVDQA, ZYDIS_MNEMONIC_VMOVDQA, ZYDIS_MNEMONIC_VMOVDQA64})};
  }
  return next;
}

bool set_single_step(bool enabled) {
  const std::uint64_t flags = __builtin_ia32_readeflags_u64();
  __builtin_ia32_writeeflags_u64(enabled ? flags | kTrapFlag : flags & ~kTrapFlag);
  return true;
}

bool set_single_step(void* context, bool enabled) {
  greg_t& flags = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL];
  flags = enabled ? flags | kTrapFlag : flags & ~kTrapFlag;
  return true;
}

bool result_is_dropped(std::span<const std::uintptr_t> return_addresses) {
  if (return_addresses.empty()) return false;
  std::vector<Position> paths{{return_addresses.front(), 1}};
  std::set<Position> seen;
  while (!paths.empty()) {
    const Position position = paths.back();
    paths.pop_back();
    if (!seen.insert(position).second) continue;
    const std::optional<Instruction> instruction = decode(position.first);
    if (!instruction || seen.size() > kMostInstructionsFollowed) return false;
    const Use use = use_of_result(*instruction);
    if (use == Use::kReads) return false;
    if (use == Use::kNone && !follow(*instruction, position.second, return_addresses, paths)) {
      return false;
    }
  }
  return true;
}

}  // namespace gridlock::host

#else

namespace gridlock::host {

Access faulting_access(memory::Address fault, const void*) { return {fault, 1}; }
NextInstruction next_instruction(const void*) { return {}; }
bool set_single_step(void*, bool) { return false; }
bool set_single_step(bool) { return false; }
bool result_is_dropped(std::span<const std::uintptr_t>) { return false; }

}  // namespace gridlock::host

#endif
