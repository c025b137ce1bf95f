// Most loads are plain, in bounds, and of memory that no observer needs to hear more of. They take
// a short way, and all others the long one of load_store.cpp.
#pragma once

#include "machine/execution.h"

namespace gridlock::machine {

// The handler for a plain load, or null if it has no short way.
Handler untold_load_handler(const Site& site, ptx::Space space);

// After a load that was told: opens the short way to its memory, unless an observer minds.
void offer_short_way(Execution& x, const Op& op, const Access& access);

}  // namespace gridlock::machine
