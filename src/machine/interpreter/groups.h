// How a warp splits and rejoins. The ready group that is earliest in the program runs, and groups
// that meet become one.
#pragma once

#include "machine/warp.h"

namespace gridlock::machine {

// The group to run now, or null. In lockstep a sleeping group holds up those after it; otherwise
// they run, and so do those that others have yielded to.
Group* next_group(Warp& warp, bool lockstep);

// The first operation ahead of `group` at which another one is ready to join it, if any.
u32 join_ahead(const Warp& warp, const Group& group);

// Sends `lanes` of the group to `pc`, as a group of their own. Returns the group, which moved.
Group& split_off(Warp& warp, Group& group, LaneMask lanes, u32 pc);

}  // namespace gridlock::machine
