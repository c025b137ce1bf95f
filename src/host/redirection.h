// Lets one instruction that faulted reach its bytes through a second view of them. Their page stays
// protected, so no other thread's access slips by meanwhile.
#pragma once

#include <cstdint>
#include <optional>

#include "memory/allocation.h"

namespace gridlock::host {

struct Redirection {
  int base_register = 0;
  std::uint64_t offset = 0;  // what it is too high by, once the instruction has run
  std::uint64_t blocked_signals = 0;
};

// `context` is the ucontext_t of a signal handler. Fails, and changes nothing, unless the address
// is in a register that has no other use in the instruction, on x86-64.
std::optional<Redirection> redirect(memory::Address fault, memory::Address second_view,
                                    void* context);
// Call when the instruction has run, for the last redirection first.
void undo(const Redirection& redirection, void* context);

}  // namespace gridlock::host
