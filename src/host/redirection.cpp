#include "host/redirection.h"

#if defined(__x86_64__)

#include <csignal>
#include <cstring>

#include "host/x86_instruction.h"

namespace gridlock::host {
namespace {

constexpr std::uint64_t bit_of(int signal) { return std::uint64_t{1} << (signal - 1); }

// The handler of any other could run into a second redirection, inside this one.
constexpr std::uint64_t kSignalsOfInstructions =
    bit_of(SIGSEGV) | bit_of(SIGTRAP) | bit_of(SIGBUS) | bit_of(SIGFPE) | bit_of(SIGILL);

// The kernel's set is only the first word of the C library's.
std::uint64_t blocked_signals(const ucontext_t& context) {
  std::uint64_t signals = 0;
  std::memcpy(&signals, &context.uc_sigmask, sizeof signals);
  return signals;
}

void set_blocked_signals(ucontext_t& context, std::uint64_t signals) {
  std::memcpy(&context.uc_sigmask, &signals, sizeof signals);
}

enum class OtherUse { kNone, kOverwritten, kNeeded };

OtherUse other_use_of_base(const Instruction& instruction, const ZydisDecodedOperand& access) {
  const ZydisRegister base = access.mem.base;
  if (access.mem.index == base) return OtherUse::kNeeded;
  // A string instruction only moves it on.
  if (instruction.decoded.meta.category == ZYDIS_CATEGORY_STRINGOP) return OtherUse::kNone;
  OtherUse use = OtherUse::kNone;
  for (const ZydisDecodedOperand& operand : instruction.operands()) {
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER || enclosing(operand.reg.value) != base)
      continue;
    if (operand.actions != ZYDIS_OPERAND_ACTION_WRITE || operand.size < 32)
      return OtherUse::kNeeded;
    use = OtherUse::kOverwritten;
  }
  return use;
}

}  // namespace

std::optional<Redirection> redirect(memory::Address fault, memory::Address second_view,
                                    void* context) {
  ucontext_t& state = *static_cast<ucontext_t*>(context);
  mcontext_t& machine = state.uc_mcontext;
  const auto at = static_cast<memory::Address>(machine.gregs[REG_RIP]);
  const std::optional<Instruction> instruction = at == fault ? std::nullopt : decode(at);
  if (!instruction) return std::nullopt;
  for (const ZydisDecodedOperand& operand : instruction->operands()) {
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type != ZYDIS_MEMOP_TYPE_MEM ||
        fault - address_of(operand, *instruction, machine) >= operand.size / 8U) {
      continue;
    }
    const std::optional<int> base = index_in_context(operand.mem.base);
    const OtherUse use = other_use_of_base(*instruction, operand);
    if (!base || *base == REG_RSP || use == OtherUse::kNeeded) return std::nullopt;
    const std::uint64_t offset = second_view - fault;
    const Redirection done{*base, use == OtherUse::kNone ? offset : 0, blocked_signals(state)};
    machine.gregs[*base] = static_cast<greg_t>(machine.gregs[*base] + offset);
    set_blocked_signals(state, done.blocked_signals | ~kSignalsOfInstructions);
    return done;
  }
  return std::nullopt;
}

void undo(const Redirection& redirection, void* context) {
  ucontext_t& state = *static_cast<ucontext_t*>(context);
  greg_t& base = state.uc_mcontext.gregs[redirection.base_register];
  base = static_cast<greg_t>(base - redirection.offset);
  set_blocked_signals(state, redirection.blocked_signals);
}

}  // namespace gridlock::host

#else

namespace gridlock::host {

std::optional<Redirection> redirect(memory::Address, memory::Address, void*) {
  return std::nullopt;
}
void undo(const Redirection&, void*) {}

}  // namespace gridlock::host

#endif
