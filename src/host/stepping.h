// Watches bytes that share their page with the rest of the program. To protect such a page would
// fail the system calls that use its other bytes, and the signals that use the stack. So the thread
// runs one instruction at a time instead, for a while, and each is decoded before it runs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/machine_code.h"
#include "host/stack.h"
#include "memory/range.h"

namespace gridlock::host {

struct SteppedRange {
  memory::Address begin = 0;
  memory::Address end = 0;
  bool reads_too = false;
};

struct SteppedAccess {
  Access access;
  Stack stack;
  unsigned repeats = 0;
};

struct Stepped {
  std::uint64_t steps = 0;
  // The first few that touched a range. They are only handed over at the end, since the thread may
  // be inside malloc when it makes one.
  std::vector<SteppedAccess> accesses{};
};

// For the calling thread, which must get SIGTRAP through continue_stepping().
void begin_stepping(std::span<const SteppedRange> ranges, std::uint64_t most_steps);
Stepped end_stepping();
// In the handler of SIGTRAP. False if the thread is not being stepped.
bool continue_stepping(void* context);

// The addresses of the calling thread's stack.
memory::Range own_stack();

}  // namespace gridlock::host
