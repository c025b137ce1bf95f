#include "machine/barriers.h"

#include <utility>

#include "machine/spin.h"

namespace gridlock::machine {
namespace {

using State = Group::State;

constexpr u32 kClusterBarrier = Block::kBarriers;

const Op& op_at(const Warp& warp, const Group& group) {
  return warp.block->grid->program->ops[group.pc];
}

// The sources of a group's operation, though the group may not be the bound one.
class Sources {
 public:
  Sources(const Warp& warp, const Group& group)
      : registers_{banks_of(warp, group.first_plane()), group.lanes}, op_(op_at(warp, group)) {}

  const Plane& plane(u32 index) const { return *registers_.planes(op_[op_.destinations + index]); }
  u32 uniform(u32 index) const { return plane(index)[first_lane(registers_.active)]; }

  u32 barrier_number() const { return uniform(0) % Block::kBarriers; }

 private:
  Registers registers_;
  const Op& op_;
};

Actor actor_of(const Warp& warp, LaneMask lanes, u32 pc) {
  const Grid& grid = *warp.block->grid;
  const u32 site = grid.program->ops[pc].site;
  return {&warp, lanes, &grid.program->sites[site], grid.first_site + site};
}

void resume(Execution& x, Warp& warp, Group& group) {
  group.state = State::kReady;
  ++group.pc;
  x.queue.runnable.add(warp);
}

void write_reduction(Warp& warp, const Group& group, const Barrier& barrier) {
  const Op& op = op_at(warp, group);
  const auto mode = static_cast<BarrierMode>(op.immediate);
  const bool holds = mode == BarrierMode::kAll ? barrier.ayes == barrier.voters : barrier.ayes != 0;
  const u32 result = mode == BarrierMode::kCount ? barrier.ayes : holds ? ~0U : 0;
  blend(warp.registers[group.first_plane() + plane_of(op[0])], broadcast(result), group.lanes);
}

void tell_of_meeting(Execution& x, const Barrier& barrier, const Meeting& meeting) {
  const auto tell_waiters = [&](auto event) {
    for (const Barrier::Arrival& arrival : barrier.arrivals) {
      if (arrival.waits) x.tell(event, actor_of(*arrival.warp, arrival.lanes, arrival.pc), meeting);
    }
  };
  tell_waiters(&Observer::on_arrive);
  x.tell(&Observer::on_phase_end, meeting, true);
  tell_waiters(&Observer::on_wait);
}

void open_if_full(Execution& x, u32 number) {
  Block& block = *x.block;
  Barrier& barrier = block.barriers[number];
  const u32 all = x.stage->gpu.barrier_awaits_exited_warps ? x.grid->warps : block.live_warps;
  const u32 expected = barrier.expected_warps != 0 ? barrier.expected_warps : all;
  if (barrier.arrived_warps == 0 || barrier.arrived_warps < expected) return;

  bool whole = barrier.arrived_warps == block.live_warps;
  for (const Barrier::Arrival& arrival : barrier.arrivals) whole &= arrival.waits;
  block.untold_arrays = 0;
  x.tell(&Observer::on_barrier, block, barrier, whole);
  if (!whole) tell_of_meeting(x, barrier, {&block, number});
  for (const Barrier::Arrival& arrival : barrier.arrivals) {
    Warp& warp = *arrival.warp;
    if (!arrival.waits || !std::exchange(warp.at_barrier, false)) continue;
    for (Group& group : warp.groups) {
      if (op_at(warp, group).destinations != 0) write_reduction(warp, group, barrier);
      resume(x, warp, group);
    }
  }
  barrier.arrivals.clear();
  barrier.arrived_warps = barrier.voters = barrier.ayes = 0;
}

Meeting cluster_meeting(const Execution& x) {
  return {x.block->cluster->blocks[0], kClusterBarrier};
}

void open_cluster_barrier_if_full(Execution& x) {
  Cluster& cluster = *x.block->cluster;
  if (cluster.arrived_threads == 0 || cluster.arrived_threads < cluster.live_threads) return;
  cluster.arrived_threads = 0;
  x.tell(&Observer::on_phase_end, cluster_meeting(x), true);
  for (Block* const block : cluster.blocks) {
    for (Warp& warp : block->warps) {
      warp.at_cluster_barrier = 0;
      // They run the wait again, and pass.
      for (Group& group : warp.groups) {
        if (group.state != State::kAtClusterBarrier) continue;
        group.state = State::kReady;
        x.queue.runnable.add(warp);
      }
    }
  }
}

}  // namespace

u32 barrier_number(const Warp& warp, const Group& group) {
  return Sources(warp, group).barrier_number();
}

void arrive_if_gathered(Execution& x) {
  Warp& warp = *x.warp;
  if (warp.at_barrier || warp.groups.empty() || warp.groups[0].state != State::kAtBarrier) return;
  const Group& first = warp.groups[0];
  const Sources lead(warp, first);
  const u32 number = lead.barrier_number();
  bool waits = false;
  for (const Group& group : warp.groups) {
    if (group.state != State::kAtBarrier) return;
    if (&group != &first && barrier_number(warp, group) != number) return;
    waits |= static_cast<BarrierMode>(op_at(warp, group).immediate) != BarrierMode::kArrive;
  }
  Barrier& barrier = x.block->barriers[number];
  const u32 warps = (lead.uniform(1) + kWarpSize - 1) / kWarpSize;
  barrier.expected_warps = warps == x.grid->warps ? 0 : warps;
  barrier.counted = warps != 0;
  ++barrier.arrived_warps;
  warp.at_barrier = waits;
  if (!warp.probes.empty()) note_barrier(warp);
  for (Group& group : warp.groups) {
    const Sources sources = &group == &first ? lead : Sources(warp, group);
    barrier.arrivals.emplace_back() = {&warp, group.lanes,       group.pc, group.pc_at_depth(0),
                                       waits, sources.uniform(2)};
    if (op_at(warp, group).destinations != 0) {
      barrier.voters += std::popcount(group.lanes);
      for (const u32 lane : lanes_of(group.lanes)) barrier.ayes += sources.plane(3)[lane] & 1;
    }
    if (waits) continue;
    x.tell(&Observer::on_arrive, actor_of(warp, group.lanes, group.pc), Meeting{x.block, number});
    resume(x, warp, group);
  }
  open_if_full(x, number);
}

void arrive_at_cluster_barrier(Execution& x, const Op& op) {
  x.block->cluster->arrived_threads += std::popcount(x.active & ~x.warp->at_cluster_barrier);
  x.warp->at_cluster_barrier |= x.active;
  note_barrier(*x.warp);
  x.tell(&Observer::on_arrive, x.actor(op.site, x.active), cluster_meeting(x));
  open_cluster_barrier_if_full(x);
}

bool pass_cluster_barrier(Execution& x, const Op& op) {
  if ((x.warp->at_cluster_barrier & x.active) != 0) {
    x.group->state = State::kAtClusterBarrier;
    return false;
  }
  x.refresh_l1(x.sites[op.site]);
  x.tell(&Observer::on_wait, x.actor(op.site, x.active), cluster_meeting(x));
  return true;
}

void release_after_exit(Execution& x, LaneMask lanes) {
  Cluster& cluster = *x.block->cluster;
  cluster.live_threads -= std::popcount(lanes);
  if (cluster.arrived_threads != 0) {
    cluster.arrived_threads -= std::popcount(lanes & x.warp->at_cluster_barrier);
    open_cluster_barrier_if_full(x);
  }
  if (x.warp->live != 0) return;
  --x.block->live_warps;
  for (u32 number = 0; number < Block::kBarriers; ++number) {
    if (x.block->barriers[number].arrived_warps != 0) open_if_full(x, number);
  }
}

}  // namespace gridlock::machine
