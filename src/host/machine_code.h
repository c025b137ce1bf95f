// Questions about the program's own machine code. They are answered on x86-64; elsewhere each
// gives the answer that raises no alarm.
#pragma once

#include <cstdint>
#include <span>

#include "memory/allocation.h"

namespace gridlock::host {

struct Access {
  memory::Address address = 0;
  std::uint64_t size = 0;  // 0 if the instruction looks at more bytes than the program asked for
  bool writes = false;
  std::uintptr_t instruction = 0;
};

// `context` is the ucontext_t of a signal handler.
Access faulting_access(memory::Address fault, const void* context);

// Asks for a SIGTRAP after the interrupted thread's next instruction, or no longer.
// False if the processor can't.
bool set_single_step(void* context, bool enabled);

// Whether every path from the first return address overwrites the result without reading it.
// Where a path returns it instead, the next address is followed.
bool result_is_dropped(std::span<const std::uintptr_t> return_addresses);

}  // namespace gridlock::host
