// Questions about the program's own machine code. They are answered on x86-64; elsewhere each
// gives the answer that raises no alarm.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "memory/allocation.h"

namespace gridlock::host {

struct Access {
  memory::Address address = 0;
  std::uint64_t size = 0;  // 0 if the instruction looks at more bytes than the program asked for
  bool writes = false;
  std::uintptr_t instruction = 0;
  bool locked = false;  // it reads and writes in one atomic step
  bool scans = false;   // it is an aligned vector load, as loops over a string use
};

// `context` is the ucontext_t of a signal handler.
Access faulting_access(memory::Address fault, const void* context);

// What the interrupted thread's next instruction will do.
struct NextInstruction {
  std::array<Access, 2> accesses{};  // of size 0 where there are fewer, or they are not known
  bool can_be_stepped = true;        // it starts no thread or program, and leaves signals alone
};
NextInstruction next_instruction(const void* context);

// Asks for a SIGTRAP after the interrupted thread's next instruction, or no longer.
// False if the processor can't.
bool set_single_step(void* context, bool enabled);

// Likewise for the calling thread, from now on.
bool set_single_step(bool enabled);

// Whether every path from the first return address overwrites the result without reading it.
// Where a path returns it instead, the next address is followed.
bool result_is_dropped(std::span<const std::uintptr_t> return_addresses);

// How a function may take part in the order among threads, on any path.
struct FunctionEffects {
  bool may_signal = true;  // it writes beyond its stack, or calls what is not known
  bool may_wait = true;    // it has a loop, or calls what is not known
};
// Of the calls into other libraries, it knows those that only print or read the time.
FunctionEffects effects_of(const void* function);

}  // namespace gridlock::host
