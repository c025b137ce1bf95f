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

// The sources of the operation of one of the bound warp's groups.
class Sources {
 public:
  Sources(const Execution& x, const Group& group)
      : x_(x), group_(group), op_(x.program->ops[group.pc]) {}

  const Plane& plane(u32 index) const {
    const Slot slot = op_[op_.destinations + index];
    if (bank_of(slot) != Bank::kFrame) return *x_.planes(slot);
    return x_.warp->registers[group_.first_plane() + plane_of(slot)];
  }
  u32 uniform(u32 index) const { return plane(index)[first_lane(group_.lanes)]; }
  u32 barrier_number() const { return uniform(0) % Block::kBarriers; }

 private:
  const Execution& x_;
  const Group& group_;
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

void tell_of_meeting(Execution& x, const Barrier& barrier, const BarrierId& meeting) {
  const auto tell_waiters = [&](auto event) {
    for (const Barrier::Arrival& arrival : barrier.arrivals) {
      if (arrival.waits) x.tell(event, actor_of(*arrival.warp, arrival.lanes, arrival.pc), meeting);
    }
  };
  tell_waiters(&Observer::on_arrive);
  x.tell(&Observer::on_phase_end, meeting, true);
  tell_waiters(&Observer::on_wait);
}

void count_votes(Barrier& barrier, const Plane& votes, LaneMask lanes) {
  barrier.voters += std::popcount(lanes);
  for (const u32 lane : lanes_of(lanes)) barrier.ayes += votes[lane] & 1;
}

bool is_full(const Execution& x, const Barrier& barrier) {
  if (barrier.arrived_warps == 0) return false;
  const u32 all = x.stage->gpu.barrier_awaits_exited_warps ? x.grid->warps : x.block->live_warps;
  return barrier.arrived_warps >= (barrier.expected_warps != 0 ? barrier.expected_warps : all);
}

void open(Execution& x, u32 number) {
  Block& block = *x.block;
  Barrier& barrier = block.barriers[number];
  const Op* const ops = x.program->ops.data();
  bool whole = barrier.arrived_warps == block.live_warps;
  for (const Barrier::Arrival& arrival : barrier.arrivals) whole &= arrival.waits;
  block.untold_arrays = 0;
  x.tell(&Observer::on_barrier, block, barrier, whole);
  if (!whole) tell_of_meeting(x, barrier, {&block, number});
  for (const Barrier::Arrival& arrival : barrier.arrivals) {
    Warp& warp = *arrival.warp;
    if (!arrival.waits || !std::exchange(warp.at_barrier, false)) continue;
    for (Group& group : warp.groups) {
      if (ops[group.pc].destinations != 0) write_reduction(warp, group, barrier);
      resume(x, warp, group);
    }
  }
  barrier.arrivals.clear();
  barrier.arrived_warps = barrier.voters = barrier.ayes = 0;
}

BarrierId cluster_meeting(const Execution& x) {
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
  const Op& op = op_at(warp, group);
  const Plane& numbers =
      *Registers{banks_of(warp, group.first_plane())}.planes(op[op.destinations]);
  return numbers[first_lane(group.lanes)] % Block::kBarriers;
}

void arrive_if_gathered(Execution& x) {
  Warp& warp = *x.warp;
  if (warp.at_barrier || warp.groups.empty() || warp.groups[0].state != State::kAtBarrier) return;
  const Op* const ops = x.program->ops.data();
  const Group& first = warp.groups[0];
  const Sources lead(x, first);
  const u32 number = lead.barrier_number();
  bool waits = false;
  for (const Group& group : warp.groups) {
    if (group.state != State::kAtBarrier) return;
    if (&group != &first && Sources(x, group).barrier_number() != number) return;
    waits |= static_cast<BarrierMode>(ops[group.pc].immediate) != BarrierMode::kArrive;
  }
  Barrier& barrier = x.block->barriers[number];
  const u32 warps = (lead.uniform(1) + kWarpSize - 1) / kWarpSize;
  barrier.expected_warps = warps == x.grid->warps ? 0 : warps;
  barrier.counted = warps != 0;
  ++barrier.arrived_warps;
  warp.at_barrier = waits;
  if (!warp.probes.empty()) note_barrier(warp);
  for (Group& group : warp.groups) {
    const Sources sources(x, group);
    barrier.arrivals.push_back(
        {&warp, group.lanes, group.pc, group.pc_at_depth(0), waits, sources.uniform(2)});
    if (ops[group.pc].destinations != 0) count_votes(barrier, sources.plane(3), group.lanes);
    if (waits) continue;
    x.tell(&Observer::on_arrive, actor_of(warp, group.lanes, group.pc), BarrierId{x.block, number});
    resume(x, warp, group);
  }
  if (is_full(x, barrier)) open(x, number);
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
  if (!x.program->meets) return;
  for (u32 number = 0; number < Block::kBarriers; ++number) {
    if (is_full(x, x.block->barriers[number])) open(x, number);
  }
}

}  // namespace gridlock::machine
