#include "check/races/order/clocks.h"

#include <fmt/core.h>

#include "base/unsupported.h"

namespace gridlock::check {

using isa::lanes_of;

void BlockClocks::reset(u32 block, std::size_t warp_count) {
  id = block;
  has_accesses = true;
  clock = 1;
  shared_barrier = global_barrier = acquired = 0;
  warps.resize(warp_count);
  for (WarpClocks& warp : warps) {
    if (warp.acquirers != 0) warp.acquired = {};
    warp.synced = warp.acquirers = warp.releasers = warp.releasing_writers = warp.init_fencers = 0;
    warp.sc_own = warp.sc_received = {};
    warp.lane_syncs.clear();
    warp.threads.clear();
    warp.seen.clear();
    warp.fencers = {};
  }
  sc = {};
  sync_vars.clear();
  barriers.clear();
}

void Clocks::refuse_to_tick() const {
  throw Unsupported(fmt::format(
      "a block passes the limit of {} barriers, warp syncs and fences for a grid of this size",
      common.last_clock));
}

ReleaseClock Clocks::with_lane_syncs(ReleaseClock clock, const Actor& actor, LaneMask lanes) {
  const BlockClocks& block = block_of(actor);
  const WarpClocks& warp = warp_of(actor);
  // An entry has no room for syncs of a part of the warp. Each that is newer than the last wider
  // sync gets an entry of its own, as if the lanes had acquired it.
  const u32 wider_sync = std::max({block.global_barrier, block.shared_barrier, warp.synced});
  isa::Plane latest{};
  for (const u32 lane : lanes_of(lanes)) join_lanes(latest, warp.lane_syncs[lane]);
  for (LaneMask rest = ~lanes; rest != 0;) {
    const u32 synced = latest[isa::first_lane(rest)];
    LaneMask same = 0;
    for (const u32 other : lanes_of(rest))
      same |= latest[other] == synced ? isa::lane_bit(other) : 0;
    rest &= ~same;
    if (synced > wider_sync) {
      clock.acquired = release(0, actor, same, {synced, 0, 0, clock.acquired});
    }
  }
  return clock;
}

}  // namespace gridlock::check
