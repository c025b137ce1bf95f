#include "check/races/order/sc_fences.h"

#include <utility>

namespace gridlock::check {

// The block has a sequence of its own, which a search reads at once; it would have to walk a join
// of its warps' sequences.
void keep_sc_fence(Clocks& clocks, const Actor& actor) {
  const ReleaseClock before = clocks.release_clock(actor, actor.lanes);
  for (ScClocks* const kept : {&clocks.warp_of(actor).sc_own, &clocks.block_of(actor).sc}) {
    kept->fence_release = clocks.release(kept->fence_release, actor, actor.lanes, before);
  }
}

void hand_sc_clocks_round(Clocks& clocks, BlockClocks& block) {
  VectorClock& read = block.sc.fence_acquire;
  for (WarpClocks& warp : block.warps) {
    read = clocks.join(read, std::exchange(warp.sc_own, {}).fence_acquire);
    read = clocks.join(read, warp.sc_received.fence_acquire);
  }
  for (WarpClocks& warp : block.warps) warp.sc_received = block.sc;
}

}  // namespace gridlock::check
