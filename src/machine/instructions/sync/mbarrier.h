#pragma once

#include "machine/port/port.h"

namespace gridlock::machine {

// The site of an operation on an mbarrier.
Site mbarrier_site(Site::Kind kind, Order order);

BarrierId mbarrier_at(const Access& access, u32 lane);

// Counts arrivals and expected bytes, which may be negative, and ends the phase when none of
// either is left. Returns the state before.
u64 update_mbarrier(Execution& x, const Access& access, u32 lane, u32 arrivals, s32 bytes);

}  // namespace gridlock::machine
