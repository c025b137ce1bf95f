// How warp syncs and barriers order accesses.
#pragma once

#include "check/races/order/clocks.h"

namespace gridlock::check {

// These two only note the block's clock, and pool what their threads have acquired.
void apply_warp_sync(Clocks& clocks, const Actor& actor);
// A barrier at which every live thread waits. `spaces` has the memory that it orders.
void apply_block_barrier(Clocks& clocks, const machine::Block& block, u32 spaces);

// Any other barrier is a release sequence: an arrival releases, and a wait acquires.
void apply_arrival(Clocks& clocks, const Actor& actor, const machine::BarrierId& barrier);
// If it `forgets`, waits for later phases don't acquire this phase's arrivals.
void apply_phase_end(Clocks& clocks, const machine::BarrierId& barrier, bool forgets);
void apply_wait(Clocks& clocks, const Actor& actor, const machine::BarrierId& barrier);

}  // namespace gridlock::check
