#include "check/races/order/sc_fences.h"

#include <utility>

namespace gridlock::check {

// The block has a sequence of its own, which a search reads at once; it would have to walk a join
// of its warps' sequences.
void keep_sc_fence(Clocks& clocks, const Actor& actor) {
  const ReleaseClock before = clocks.release_clock(actor, actor.lanes);
  for (ScClocks* const kept : {&clocks.warp_of(actor).sc_own, &clocks.block_of(actor).sc}) {
    VectorClock& sequence = kept->fence_release[clocks.level_of(actor.site->scope)];
    sequence = clocks.release(sequence, actor, actor.lanes, before);
  }
}

void hand_sc_clocks_round(Clocks& clocks, BlockClocks& block) {
  for (WarpClocks& warp : block.warps) {
    join_into(clocks, block.sc.fence_acquire, std::exchange(warp.sc_own, {}).fence_acquire);
    join_into(clocks, block.sc.fence_acquire, warp.sc_received.fence_acquire);
  }
  for (WarpClocks& warp : block.warps) warp.sc_received = block.sc;
}

}  // namespace gridlock::check
