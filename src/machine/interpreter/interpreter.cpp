#include "machine/interpreter/interpreter.h"

#include <algorithm>
#include <utility>

#include "isa/vectors.h"
#include "machine/interpreter/barriers.h"
#include "machine/interpreter/calls.h"
#include "machine/interpreter/groups.h"
#include "machine/interpreter/warp_sync.h"
#include "machine/scheduler/spin.h"
#include "machine/scheduler/timing.h"

namespace gridlock::machine {
namespace {

using State = Group::State;

enum class Next : u8 {
  kStraightOn,  // the same group, from its pc
  kRegroup,     // the warp's groups have moved
  kSettle,      // and some wait or have exited, which may release others
  kYield,
};

void bind_warp(Execution& x, Warp& warp) {
  x.warp = &warp;
  x.block = warp.block;
  x.grid = warp.block->grid;
  x.program = x.grid->program.get();
  x.sites = x.program->sites.data();
  x.banks = banks_of(warp, 0);
}

// `has_shrunk` if some lanes have just left the loop.
Next go_round(Execution& x, const Op& op, bool has_shrunk) {
  Warp& warp = *x.warp;
  Group& group = *x.group;
  const Loop& loop = x.program->loops[loop_of(op)];
  const bool slice_over = --warp.slice == 0;
  group.pc = target_of(op);
  if (x.listeners.cycles != nullptr) [[unlikely]]
    x.listeners.cycles->on_iteration(warp, group, loop);
  if (!slice_over && !loop.polls && !loop.endless && warp.spins.empty()) [[likely]] {
    return Next::kStraightOn;
  }
  const Iteration iteration = has_shrunk && !slice_over ? finish_with_progress(x, loop)
                                                        : finish_iteration(x, loop, slice_over);
  if (slice_over) renew_slice(x, warp);
  if (iteration == Iteration::kAsleep) {
    group.state = State::kAsleep;
    x.queue.asleep.add(warp);
    return Next::kRegroup;
  }
  if (iteration == Iteration::kWorking && !slice_over) return Next::kStraightOn;
  group.yielded = !x.lockstep;
  return Next::kYield;
}

Next exit_lanes(Execution& x) {
  Warp& warp = *x.warp;
  const LaneMask lanes = x.active;
  warp.live &= ~lanes;
  warp.groups.erase(warp.groups.begin() + (x.group - warp.groups.data()));
  x.notify(&Observer::on_exit, warp, lanes);
  release_after_exit(x, lanes);
  return Next::kSettle;
}

// An operation that may move or stop the bound group, all of whose lanes take part.
Next run_control(Execution& x, const Op& op) {
  Group& group = *x.group;
  switch (op.control) {
    case Control::kBranch:
      group.pc = target_of(op);
      return Next::kStraightOn;
    case Control::kLoop:
      return go_round(x, op, false);
    case Control::kCall:
      track_operation(x, op);
      enter_call(x, op);
      return Next::kRegroup;
    case Control::kReturn:
      return_from_call(x);
      return Next::kRegroup;
    case Control::kExit:
      return exit_lanes(x);
    case Control::kBarrier:
      track_operation(x, op);
      group.state = State::kAtBarrier;
      return Next::kSettle;
    case Control::kClusterBarrier:
      if (!pass_cluster_barrier(x, op)) return Next::kSettle;
      break;
    case Control::kWarpgroup:
      track_operation(x, op);
      arrive_in_warpgroup(x, op);
      return Next::kSettle;
    default:
      if (run_if_complete(x, op)) break;
      group.state = State::kAtWarpSync;
      return Next::kSettle;
  }
  ++group.pc;
  return Next::kStraightOn;
}

// Other warps then run first in any case.
bool will_be_request(const Execution& x, const Op& op) {
  return x.port.requests != nullptr && x.sites[op.site].space == ptx::Space::kGlobal;
}

// A branch of some of the bound group's lanes. Those that come first go on, and the rest are
// parked.
Next jump(Execution& x, const Op& op, LaneMask taken, ParkedLanes& parked) {
  Group& group = *x.group;
  const LaneMask others = group.lanes & ~taken;
  if (op.control == Control::kLoop) {
    if (others != 0) {
      parked.park(group.pc + 1, others);
      x.activate(group.lanes = taken);
    }
    return go_round(x, op, others != 0);
  }
  if (others == 0) {
    group.pc = target_of(op);
  } else {
    parked.park(target_of(op), taken);
    group.lanes = others;
    ++group.pc;
  }
  return Next::kStraightOn;
}

// `resumed` is the operation that the turn starts at: the warp has already yielded before it.
Next run_group(Execution& x, const Op*& resumed, ParkedLanes& parked) {
  Warp& warp = *x.warp;
  const Op* const ops = x.program->ops.data();
  const u32 count = x.program->ops.size();
  bool alone = warp.groups.size() == 1;
  Stretch free = alone ? Stretch{} : free_stretch(warp, *x.group);
  // Whether the group is the earliest for as long as it stays in that stretch.
  const bool pc_decides = x.program->routines.size() == 1 && !x.lockstep;
  const bool is_watched = x.timing != nullptr || x.listeners.cycles != nullptr;
  const Op* join = nullptr;
  const auto find_join = [&] {
    join = ops + std::min({free.end, parked.earliest(), count});
    x.straight_end = x.block->instrumented || x.stopped || x.timing != nullptr ? nullptr : join;
  };
  const auto release_parked = [&] {
    if (parked.empty()) return;
    free.end = std::min(free.end, parked.earliest());
    alone = false;
    x.bind(parked.release(warp, *x.group));
  };
  find_join();
  for (const Op* op = ops + x.group->pc;;) {
    const Op* const first = op;
    for (; op < x.straight_end && op->control == Control::kNone; ++op) op->run(x, *op);
    x.work += op - first + 1;
    if (x.stopped) return Next::kYield;
    x.group->pc = op - ops;
    if (op >= join) {
      if (parked.earliest() >= free.end) return Next::kRegroup;
      parked.catch_up(*x.group);
      x.activate(x.group->lanes);
      op = ops + x.group->pc;
      find_join();
      continue;
    }

    if (x.timing != nullptr && !x.timing->issue(x, *op)) [[unlikely]]
      return Next::kYield;
    LaneMask lanes = x.group->lanes;
    if (op->guarded) {
      if (x.block->instrumented) [[unlikely]]
        x.listeners.values->before_guard(x, *op);
      const LaneMask holds = true_lanes(*x.planes(op->guard));
      lanes &= op->guard_negated ? ~holds : holds;
      if (lanes == 0) {
        ++op;
        continue;
      }
    }
    if (op->control <= Control::kStrong) {
      if (op->control == Control::kStrong) {
        if (std::exchange(resumed, nullptr) != op && !will_be_request(x, *op) &&
            x.timing == nullptr)
          return Next::kYield;
        release_parked();  // a request points into the groups
        x.outcome.strong_lanes += std::popcount(lanes);
      }
      x.activate(lanes);
      track_operation(x, *op);
      if (x.timing == nullptr) [[likely]] {
        op->run(x, *op);
      } else {
        x.timing->run(x, *op);
      }
      ++op;
      x.activate(x.group->lanes);
      if (!warp.awaits_answer) [[likely]]
        continue;
      ++x.group->pc;
      return Next::kYield;
    }
    if (op->control <= Control::kLoop && (alone || pc_decides) && !is_watched) {
      if (const Next next = jump(x, *op, lanes, parked); next != Next::kStraightOn) return next;
      if (x.group->pc < free.begin) return Next::kRegroup;
      x.activate(x.group->lanes);
      find_join();
    } else {
      release_parked();
      Group& group = *x.group;
      const bool splits = lanes != group.lanes;
      if (splits) x.bind(split_off(warp, group, group.lanes & ~lanes, group.pc + 1));
      if (const Next next = run_control(x, *op); next != Next::kStraightOn) return next;
      if (splits || !alone) return Next::kRegroup;
    }
    op = ops + x.group->pc;
  }
}

}  // namespace

void renew_slice(Execution& x, Warp& warp) {
  // Of random length, so that it ends in each loop of a nest sooner or later.
  // A round waits for its longest turn.
  const u32 shortest = x.context->schedule.rounds ? 128 : 2048;
  warp.slice = shortest + x.random.below(shortest);
}

void run_turn(Execution& x, Warp& warp) {
  bind_warp(x, warp);
  Group* group = next_group(warp, x.lockstep);
  const Op* resumed = group != nullptr ? &x.program->ops[group->pc] : nullptr;
  for (ParkedLanes parked; group != nullptr; group = next_group(warp, x.lockstep)) {
    x.bind(*group);
    const Next next = run_group(x, resumed, parked);
    if (!parked.empty()) x.group = &parked.release(warp, *x.group);
    if (next == Next::kYield) return;
    if (next != Next::kSettle) continue;
    if (warp.groups.size() > 1 ||
        (!warp.groups.empty() && warp.groups[0].state == State::kAtWarpSync)) {
      run_gathered(x);
    }
    const bool at_barrier = !warp.groups.empty() && warp.groups[0].state == State::kAtBarrier;
    if (!at_barrier) continue;
    arrive_if_gathered(x);
    // The warp that opens a barrier has no head start on those that waited there.
    if (warp.groups[0].state == State::kReady) return;
  }
  x.queue.runnable.remove(warp);
}

}  // namespace gridlock::machine
