#include "machine/interpreter/interpreter.h"

#include <algorithm>
#include <utility>

#include "isa/vectors.h"
#include "machine/interpreter/barriers.h"
#include "machine/interpreter/calls.h"
#include "machine/interpreter/groups.h"
#include "machine/interpreter/warp_sync.h"
#include "machine/port/tlb_loads.h"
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

Next go_round(Execution& x, const Op& op) {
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
  const Iteration iteration = finish_iteration(x, loop, slice_over);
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
      return go_round(x, op);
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

// Runs the row, or else its first load alone, and gives the number of operations.
u32 run_loading_row(Execution& x, const isa::Stride& stride, const Op& load) {
  const isa::LoadingRow& row = x.program->compiled_rows.loading_row(stride);
  if (port::kTlbLoads.run_row(x, row)) return row.length;
  load.run(x, load);
  return 1;
}

// Runs the bound group, and the lanes that it parks, for as long as they are the warp's earliest.
class GroupRunner {
 public:
  GroupRunner(Execution& x, u32 first_pc)
      : x_(x),
        ops_(x.program->ops.data()),
        strides_(x.program->compiled_rows.strides()),
        resumed_(first_pc) {}

  Next run() {
    const Warp& warp = *x_.warp;
    is_alone_ = warp.groups.size() == 1;
    free_ = is_alone_ ? Stretch{} : free_stretch(warp, *x_.group);
    const Next next = run_stretch();
    if (!parked_.empty()) x_.group = &parked_.release(*x_.warp, *x_.group);
    return next;
  }

 private:
  void find_join() {
    join_ = std::min(free_.end, parked_.earliest());
    x_.straight_end = x_.block->instrumented || x_.stopped || x_.timing != nullptr ? 0 : join_;
  }

  void release_parked() {
    if (parked_.empty()) return;
    free_.end = std::min(free_.end, parked_.earliest());
    is_alone_ = false;
    x_.bind(parked_.release(*x_.warp, *x_.group));
  }

  // Whether it is enough to compare program counters, and nothing looks at the warp's groups.
  bool may_park() const {
    return (is_alone_ || (x_.program->routines.size() == 1 && !x_.lockstep)) &&
           x_.timing == nullptr && x_.listeners.cycles == nullptr;
  }

  Next run_stretch() {
    Execution& x = x_;
    const Op* const ops = ops_;
    const Stride* const strides = strides_;
    find_join();
    for (u32 pc = x.group->pc;;) {
      const u32 first = pc;
      while (pc < x.straight_end) {
        if (const u32 length = strides[pc].length; length != 0) [[likely]] {
          strides[pc].run(x, ops[pc]);
          pc += length;
        } else if (strides[pc].loading_row != 0) {
          pc += run_loading_row(x, strides[pc], ops[pc]);
        } else {
          break;
        }
      }
      x.work += pc - first;
      if (x.stopped) return Next::kYield;
      x.group->pc = pc;
      const Next next = pc < join_ ? step(ops[pc]) : catch_up();
      if (next != Next::kStraightOn) return next;
      pc = x.group->pc;
    }
  }

  // The group has come to other lanes, or past them.
  Next catch_up() {
    if (parked_.earliest() >= free_.end) return Next::kRegroup;
    parked_.catch_up(*x_.group);
    x_.activate(x_.group->lanes);
    find_join();
    return Next::kStraightOn;
  }

  Next step(const Op& op) {
    ++x_.work;
    if (x_.timing != nullptr && !x_.timing->issue(x_, op)) [[unlikely]]
      return Next::kYield;
    LaneMask lanes = x_.group->lanes;
    if (op.guarded) {
      if (x_.block->instrumented) [[unlikely]]
        x_.listeners.values->before_guard(x_, op);
      const LaneMask holds = true_lanes(*x_.planes(op.guard));
      lanes &= op.guard_negated ? ~holds : holds;
      if (lanes == 0) {
        ++x_.group->pc;
        return Next::kStraightOn;
      }
    }
    if (op.control <= Control::kStrong) return run_in_lanes(op, lanes);
    if (op.control <= Control::kLoop && may_park())
      return op.control == Control::kLoop ? jump_back(op, lanes) : jump_ahead(op, lanes);
    release_parked();
    Group& group = *x_.group;
    const bool splits = lanes != group.lanes;
    if (splits) x_.bind(split_off(*x_.warp, group, group.lanes & ~lanes, group.pc + 1));
    const Next next = run_control(x_, op);
    return next == Next::kStraightOn && (splits || !is_alone_) ? Next::kRegroup : next;
  }

  Next run_in_lanes(const Op& op, LaneMask lanes) {
    if (op.control == Control::kStrong) {
      if (std::exchange(resumed_, Warp::kNowhere) != x_.group->pc && !will_be_request(x_, op) &&
          x_.timing == nullptr)
        return Next::kYield;
      release_parked();  // a request points into the groups
      x_.outcome.strong_lanes += std::popcount(lanes);
    }
    x_.activate(lanes);
    track_operation(x_, op);
    if (x_.timing == nullptr) [[likely]] {
      op.run(x_, op);
    } else {
      x_.timing->run(x_, op);
    }
    x_.activate(x_.group->lanes);
    if (x_.stopped) return Next::kYield;
    ++x_.group->pc;
    return x_.warp->awaits_answer ? Next::kYield : Next::kStraightOn;
  }

  // At a branch, the lanes that come first go on, and the rest are parked.
  void park(LaneMask lanes, u32 pc) {
    parked_.park(pc, lanes);
    x_.activate(x_.group->lanes &= ~lanes);
    find_join();
  }

  Next jump_ahead(const Op& op, LaneMask taken) {
    Group& group = *x_.group;
    if (taken == group.lanes) {
      group.pc = target_of(op);
    } else {
      park(taken, target_of(op));
      ++group.pc;
    }
    return Next::kStraightOn;
  }

  Next jump_back(const Op& op, LaneMask taken) {
    Group& group = *x_.group;
    if (taken != group.lanes) park(group.lanes & ~taken, group.pc + 1);
    const Next next = go_round(x_, op);
    return next == Next::kStraightOn && group.pc < free_.begin ? Next::kRegroup : next;
  }

  Execution& x_;
  const Op* ops_;
  const Stride* strides_;
  u32 resumed_;  // where the turn starts: the warp has already yielded before that operation
  bool is_alone_ = true;
  Stretch free_;
  u32 join_ = 0;  // the first operation at which other lanes wait
  ParkedLanes parked_;
};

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
  if (group == nullptr) return x.queue.runnable.remove(warp);
  for (GroupRunner runner(x, group->pc); group != nullptr; group = next_group(warp, x.lockstep)) {
    x.bind(*group);
    const Next next = runner.run();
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
