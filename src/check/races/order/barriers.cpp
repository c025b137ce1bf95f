#include "check/races/order/barriers.h"

#include <utility>

#include "check/races/order/sc_fences.h"

namespace gridlock::check {
namespace {

using isa::lanes_of;
using isa::Site;

// `bar` orders its threads always. The other barriers' instructions may be relaxed.
bool releases_on_arrival(const Site& site) {
  return site.kind == Site::Kind::kBarrier || site.releases();
}
bool acquires_on_wait(const Site& site) {
  return site.kind == Site::Kind::kBarrier || site.acquires();
}

}  // namespace

void apply_warp_sync(Clocks& clocks, const Actor& actor) {
  WarpClocks& warp = clocks.warp_of(actor);
  const u32 now = clocks.tick(clocks.block_of(actor));
  if (clocks.common.has_sc_fence_and_barrier) {
    warp.sc_received = join(clocks, warp.sc_received, warp.sc_own);
  }
  if ((actor.warp->live & ~actor.lanes) == 0) {
    warp.synced = now;
    warp.lane_syncs.clear();
  } else {
    warp.lane_syncs.resize(isa::kWarpSize);
    isa::Plane joined{};
    for (const u32 lane : lanes_of(actor.lanes)) join_lanes(joined, warp.lane_syncs[lane]);
    isa::blend(joined, isa::broadcast(now), actor.lanes);
    for (const u32 lane : lanes_of(actor.lanes)) warp.lane_syncs[lane] = joined;
  }
  if ((warp.acquirers & actor.lanes) == 0) return;
  VectorClock acquired = 0;
  for (const u32 lane : lanes_of(actor.lanes)) {
    acquired = clocks.join(acquired, warp.acquired[lane]);
  }
  for (const u32 lane : lanes_of(actor.lanes)) warp.acquired[lane] = acquired;
  warp.acquirers |= actor.lanes;
}

void apply_block_barrier(Clocks& clocks, const machine::Block& block, u32 spaces) {
  BlockClocks& own = clocks.of(block);
  const u32 now = clocks.tick(own);
  if ((spaces & machine::Barrier::kLocalMemory) != 0) own.shared_barrier = now;
  if ((spaces & machine::Barrier::kGlobalMemory) == 0) return;
  own.global_barrier = now;
  if (clocks.common.has_sc_fence_and_barrier) hand_sc_clocks_round(clocks, own);
  for (WarpClocks& warp : own.warps) {
    for (const u32 lane : lanes_of(std::exchange(warp.acquirers, 0))) {
      own.acquired = clocks.join(own.acquired, std::exchange(warp.acquired[lane], 0));
    }
  }
}

void apply_arrival(Clocks& clocks, const Actor& actor, const machine::BarrierId& barrier) {
  BarrierClocks& state = clocks.of(barrier);
  WarpClocks& warp = clocks.warp_of(actor);
  if (releases_on_arrival(*actor.site)) {
    if (clocks.common.has_sc_fence_and_barrier) {
      state.sc_arrived =
          join(clocks, state.sc_arrived, join(clocks, warp.sc_received, warp.sc_own));
    }
    clocks.tick(clocks.block_of(actor));
    const ReleaseClock before = clocks.release_clock(actor, actor.lanes);
    state.arrived = clocks.release(state.arrived, actor, actor.lanes, before);
    return;
  }
  // A relaxed arrival releases what an earlier fence of enough scope does.
  if (const LaneMask lanes = actor.lanes & warp.init_fencers; lanes != 0) {
    const BlockClocks& block = clocks.block_of(actor);
    const auto [lanes_before, warp_before, block_before, acquired] = warp.init_release;
    const ClockEntry inits{block.id,    actor.warp->index, lanes, lanes_before,
                           warp_before, block_before,      0,     true};
    state.arrived = clocks.common.graph.release(state.arrived, inits, 0, block.clock);
  }
  const bool leaves_block = barrier.is_of_cluster() || barrier.owner != actor.warp->block;
  for (const u32 lane : lanes_of(actor.lanes & warp.releasers)) {
    const ReleaseClock fenced =
        warp.fence_release(leaves_block ? kClusterLevel : kBlockLevel, lane);
    if (fenced.empty()) continue;
    state.arrived = clocks.release(state.arrived, actor, isa::lane_bit(lane), fenced);
  }
}

void apply_phase_end(Clocks& clocks, const machine::BarrierId& barrier, bool forgets) {
  BarrierClocks& state = clocks.of(barrier);
  state.ended = state.arrived;
  state.sc_ended = std::exchange(state.sc_arrived, {});
  if (forgets) state.arrived = 0;
}

void apply_wait(Clocks& clocks, const Actor& actor, const machine::BarrierId& barrier) {
  const BarrierClocks& state = clocks.of(barrier);
  WarpClocks& warp = clocks.warp_of(actor);
  // A relaxed wait leaves the acquire to a later fence of enough scope.
  const bool acquires = acquires_on_wait(*actor.site);
  const Level level = barrier.is_of_cluster() ? kClusterLevel : kBlockLevel;
  // Most lanes hold the same clock, and can share one join.
  VectorClock operand = ~VectorClock{0}, joined = 0;
  for (const u32 lane : lanes_of(actor.lanes)) {
    VectorClock& clock = acquires ? warp.acquired[lane] : warp.fence_acquire(level, lane);
    if (clock != operand) {
      operand = clock;
      joined = clocks.join(operand, state.ended);
    }
    clock = joined;
  }
  if (!acquires) return;
  warp.acquirers |= actor.lanes;
  if (clocks.common.has_sc_fence_and_barrier) {
    warp.sc_received = join(clocks, warp.sc_received, state.sc_ended);
  }
}

}  // namespace gridlock::check
