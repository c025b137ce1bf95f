#include "machine/interpreter/barriers.h"

#include <algorithm>
#include <utility>

#include "machine/port/ordering.h"
#include "machine/scheduler/spin.h"

namespace gridlock::machine {
namespace {

using State = Group::State;

const Op& op_at(const Warp& warp, const Group& group) {
  return warp.block->grid->program->ops[group.pc];
}

// A source of the operation that a group stands at.
inline const Plane& source_of(const Warp& warp, const Group& group, u32 index) {
  const Op& op = op_at(warp, group);
  const Slot slot = op[op.destinations + index];
  if (bank_of(slot) == Bank::kLaunch) return warp.block->grid->constants[plane_of(slot)];
  return *Registers{banks_of(warp, group.first_plane())}.planes(slot);
}

inline u32 uniform_source_of(const Warp& warp, const Group& group, u32 index) {
  return source_of(warp, group, index)[first_lane(group.lanes)];
}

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
  fill(warp.registers[group.first_plane() + plane_of(op[0])], result, group.lanes);
}

void notify_of_phase(Execution& x, const Barrier& barrier, const BarrierId& id) {
  const auto notify_of_waiters = [&](auto event) {
    for (const Barrier::Arrival& arrival : barrier.arrivals) {
      if (arrival.waits) x.notify(event, actor_of(*arrival.warp, arrival.lanes, arrival.pc), id);
    }
  };
  notify_of_waiters(&Observer::on_arrive);
  x.notify(&Observer::on_phase_end, id, true);
  notify_of_waiters(&Observer::on_wait);
}

void count_votes(Barrier& barrier, const Plane& votes, LaneMask lanes) {
  barrier.voters += std::popcount(lanes);
  for (const u32 lane : lanes_of(lanes)) barrier.ayes += votes[lane] & 1;
}

bool is_full(const Execution& x, const Barrier& barrier) {
  if (barrier.arrived_warps == 0) return false;
  const u32 all =
      x.context->gpu.barrier_awaits_exited_warps && !x.context->schedule.ignores_exited_warps
          ? x.block->started_warps
          : x.block->live_warps + barrier.departed_warps;
  return barrier.arrived_warps >= (barrier.expected_warps != 0 ? barrier.expected_warps : all);
}

void open(Execution& x, u32 number) {
  Block& block = *x.block;
  Barrier& barrier = block.barriers[number];
  const Op* const ops = x.program->ops.data();
  bool whole = barrier.arrived_warps == block.live_warps;
  for (const Barrier::Arrival& arrival : barrier.arrivals) whole &= arrival.waits;
  port::open_barrier(x, barrier, whole);
  if (!whole) notify_of_phase(x, barrier, {&block, number});
  for (const Barrier::Arrival& arrival : barrier.arrivals) {
    Warp& warp = *arrival.warp;
    if (!arrival.waits || !std::exchange(warp.at_barrier, false)) continue;
    for (Group& group : warp.groups) {
      if (ops[group.pc].destinations != 0) write_reduction(warp, group, barrier);
      resume(x, warp, group);
    }
  }
  block.occupied_barriers &= ~(1U << number);
  barrier.arrivals.clear();
  barrier.arrived_warps = barrier.departed_warps = barrier.voters = barrier.ayes = 0;
}

void open_cluster_barrier_if_full(Execution& x) {
  Cluster& cluster = *x.block->cluster;
  if (cluster.arrived_threads == 0 || cluster.arrived_threads < cluster.live_threads) return;
  cluster.arrived_threads = 0;
  x.notify(&Observer::on_phase_end, BarrierId::of(cluster), true);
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

// Whether the group has what the bound one has: the operation's form, and its 64-bit sources.
bool is_same_operation(const Execution& x, const Op& op, const Warp& warp, const Group& group) {
  if (op_at(warp, group).immediate != op.immediate) return false;
  for (u32 i = 0; i < op.sources; ++i) {
    const Source<u64> theirs{&source_of(warp, group, i)};
    if (theirs[first_lane(group.lanes)] != x.read<u64>(op[i])[first_lane(x.active)]) return false;
  }
  return true;
}

}  // namespace

u32 barrier_number(const Warp& warp, const Group& group) {
  return uniform_source_of(warp, group, 0) % Block::kBarriers;
}

void arrive_if_gathered(Execution& x) {
  Warp& warp = *x.warp;
  if (warp.at_barrier || warp.groups.empty() || warp.groups[0].state != State::kAtBarrier) return;
  const Op* const ops = x.program->ops.data();
  const Group& first = warp.groups[0];
  const u32 number = barrier_number(warp, first);
  bool waits = false;
  for (const Group& group : warp.groups) {
    if (group.state != State::kAtBarrier) return;
    if (&group != &first && barrier_number(warp, group) != number) return;
    waits |= static_cast<BarrierMode>(ops[group.pc].immediate) != BarrierMode::kArrive;
  }
  Barrier& barrier = x.block->barriers[number];
  const u32 warps = (uniform_source_of(warp, first, 1) + kWarpSize - 1) / kWarpSize;
  barrier.expected_warps = warps == x.grid->warps ? 0 : warps;
  x.block->occupied_barriers |= 1U << number;
  ++barrier.arrived_warps;
  warp.at_barrier = waits;
  if (!warp.spins.empty()) note_barrier(warp);
  for (Group& group : warp.groups) {
    barrier.arrivals.push_back({&warp, group.lanes, group.pc, group.pc_at_depth(0), waits,
                                uniform_source_of(warp, group, 2)});
    if (ops[group.pc].destinations != 0)
      count_votes(barrier, source_of(warp, group, 3), group.lanes);
    if (waits) continue;
    x.notify(&Observer::on_arrive, actor_of(warp, group.lanes, group.pc),
             BarrierId{x.block, number});
    resume(x, warp, group);
  }
  if (is_full(x, barrier)) open(x, number);
}

void arrive_at_cluster_barrier(Execution& x, const Op& op) {
  x.block->cluster->arrived_threads += std::popcount(x.active & ~x.warp->at_cluster_barrier);
  x.warp->at_cluster_barrier |= x.active;
  note_barrier(*x.warp);
  port::arrive(x, op, x.active, BarrierId::of(*x.block->cluster));
  open_cluster_barrier_if_full(x);
}

bool pass_cluster_barrier(Execution& x, const Op& op) {
  if ((x.warp->at_cluster_barrier & x.active) != 0) {
    x.group->state = State::kAtClusterBarrier;
    return false;
  }
  port::pass(x, op, x.active, BarrierId::of(*x.block->cluster));
  return true;
}

void arrive_in_warpgroup(Execution& x, const Op& op) {
  x.group->state = State::kAtWarpgroup;
  if (!x.warp->spins.empty()) note_barrier(*x.warp);
  const u32 first = x.warp->index - x.warp->index % kWarpgroupWarps;
  if (first + kWarpgroupWarps > x.block->warps.size()) return;
  const std::span warps = std::span(x.block->warps).subspan(first, kWarpgroupWarps);
  for (const Warp& warp : warps) {
    const auto waits = [](const Group& group) { return group.state == State::kAtWarpgroup; };
    if (warp.live != kAllLanes || !std::ranges::all_of(warp.groups, waits)) return;
  }
  for (const Warp& warp : warps) {
    for (const Group& group : warp.groups) {
      if (is_same_operation(x, op, warp, group)) continue;
      const Place other{x.grid->first_site + op_at(warp, group).site, x.block->id,
                        warp.index * kWarpSize + first_lane(group.lanes)};
      x.halt(Ending::kTrapped,
             {Fault::Kind::kProductsDiffer, x.place(op.site, first_lane(x.active)), other});
      return;
    }
  }
  op.run(x, op);
  for (Warp& warp : warps) {
    for (Group& group : warp.groups) resume(x, warp, group);
  }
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
  for (const u32 number : lanes_of(x.block->occupied_barriers)) {
    Barrier& barrier = x.block->barriers[number];
    if (std::ranges::count(barrier.arrivals, x.warp, &Barrier::Arrival::warp) != 0)
      ++barrier.departed_warps;
    if (is_full(x, barrier)) open(x, number);
  }
}

}  // namespace gridlock::machine
