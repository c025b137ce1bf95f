// A fence in one thread and the flag's access in another, with a barrier between:
// `__threadfence(); __syncthreads(); if (first) atomicAdd(...)`, and its mirror image on the
// reader's side.
//
// Neither is a release or acquire pattern of PTX. But any two fence.sc are ordered one way or the
// other, and had the reader's come first, its read of the flag would precede the write that it
// observed. So for fence.sc, barriers and warp syncs hand fence_release and fence_acquire from
// thread to thread, as ScClocks.
#pragma once

#include "check/races/order/clocks.h"

namespace gridlock::check {

inline void join_into(Clocks& clocks, ByLevel<VectorClock>& to, const ByLevel<VectorClock>& from) {
  for (u32 level = 0; level < kLevels; ++level) {
    if (from[level] != 0) to[level] = clocks.join(to[level], from[level]);
  }
}

inline ScClocks join(Clocks& clocks, ScClocks a, const ScClocks& b) {
  join_into(clocks, a.fence_release, b.fence_release);
  join_into(clocks, a.fence_acquire, b.fence_acquire);
  return a;
}

// Keeps what came before a fence.sc, for the warp's next sync and the block's next barrier.
void keep_sc_fence(Clocks& clocks, const Actor& actor);

// At a barrier of the whole block, each warp receives what all have kept.
void hand_sc_clocks_round(Clocks& clocks, BlockClocks& block);

}  // namespace gridlock::check
