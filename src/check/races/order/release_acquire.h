// How fences and strong accesses order other accesses: the release and acquire patterns of PTX.
#pragma once

#include "check/races/order/clocks.h"

namespace gridlock::check {

void apply_fence(Clocks& clocks, const Actor& actor);

// False if neither of the next two would do anything for this access.
bool may_release_or_acquire(const Clocks& clocks, const Access& access);
// An atomic is first a read, and then a write.
void apply_strong_read(Clocks& clocks, const Access& access, u32 lane);
void apply_strong_write(Clocks& clocks, const Access& access, u32 lane);
void prefetch_sequences(Clocks& clocks, const Access& access, LaneMask lanes, Lookahead stage);

// In a team's exchange, those two change only their own lane's clocks. These do the rest, on the
// thread of the host that runs the warp.
void prepare_request(Clocks& clocks, const Access& access);
void apply_answer(Clocks& clocks, const Access& access);

}  // namespace gridlock::check
