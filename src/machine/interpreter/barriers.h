// The barriers of a block and of a cluster.
#pragma once

#include "machine/execution.h"

namespace gridlock::machine {

// An operation's immediate. Its sources are the barrier's number, the thread count or 0, the
// spaces that it orders, and the predicate of a reduction.
enum class BarrierMode : u8 { kSync, kArrive, kCount, kAll, kAny };

u32 barrier_number(const Warp& warp, const Group& group);

// Once all live lanes of the current warp wait at one barrier, the warp arrives there.
void arrive_if_gathered(Execution& x);

void arrive_at_cluster_barrier(Execution& x, const Op& op);
// True if the bound group may go on; otherwise it is left waiting.
bool pass_cluster_barrier(Execution& x, const Op& op);

// The bound group waits at a wgmma. The last of its warpgroup to come runs the operation for all.
void arrive_in_warpgroup(Execution& x, const Op& op);

// Lanes of the current warp have exited, and barriers no longer wait for them.
void release_after_exit(Execution& x, LaneMask lanes);

}  // namespace gridlock::machine
