#pragma once

#include "machine/execution.h"

namespace gridlock::machine {

// Runs a warp until it waits, ends, comes to a strong access, or has looped for long. If it can't
// go on, it leaves the list of runnable warps.
void run_turn(Execution& x, Warp& warp);

void renew_slice(Execution& x, Warp& warp);

}  // namespace gridlock::machine
