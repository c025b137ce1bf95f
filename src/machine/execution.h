// All that an operation can reach while one thread of the host runs a warp.
#pragma once

#include <span>
#include <vector>

#include "machine/hang_judge.h"
#include "machine/observer.h"
#include "machine/outcome.h"
#include "machine/port/l1_cache.h"
#include "machine/port/tlb.h"
#include "machine/run_context.h"
#include "machine/scheduler/run_queue.h"
#include "machine/value_tracker.h"

namespace gridlock::machine {

// Who hears of a run. An unchecked launch has no observer and no tracker.
struct Listeners {
  std::span<Observer* const> observers;
  std::vector<Observer*> of_loads;
  std::vector<Observer*> of_writes;
  std::vector<Observer*> of_exchange;
  ValueTracker* values = nullptr;
  HangJudge* hangs = nullptr;     // only during a stall
  CycleFinder* cycles = nullptr;  // only now and then, in a long run
};

struct Requests;
class Timing;

// What the memory port keeps for one thread of the host.
struct PortState {
  Tlb tlb;
  std::vector<L1Cache> l1;  // by SM; empty if the run leaves them out
  bool hit_l1 = false;      // in all lanes of the latest load that went there
  bool polled_host_memory = false;
  Requests* requests = nullptr;  // only in rounds
};

struct Execution : Registers, ExitRequest {
  // What runs now.
  Warp* warp = nullptr;
  Group* group = nullptr;
  Block* block = nullptr;
  const Grid* grid = nullptr;
  const Program* program = nullptr;
  const Site* sites = nullptr;

  RunContext* context = nullptr;
  Listeners listeners;
  PortState port;
  bool lockstep = false;
  RunQueue queue;
  Timing* timing = nullptr;  // only in a timed schedule
  Random random;
  Outcome outcome;
  u64 now = 0;
  u64 clock_step = 1;
  u64 polls = 0;

  // Points the registers at a group of the current warp, all of its lanes active.
  void bind(Group& to_run) {
    group = &to_run;
    banks[0] = reinterpret_cast<std::byte*>(warp->registers.data() + to_run.first_plane());
    activate(to_run.lanes);
  }
  void activate(LaneMask lanes) {
    active = lanes;
    whole = lanes == warp->live;
  }

  Actor actor(u32 site, LaneMask lanes) const {
    return {warp, lanes, &sites[site], grid->first_site + site};
  }
  Place place(u32 site, u32 lane) const {
    return {grid->first_site + site, block->id, warp->index * kWarpSize + lane};
  }
  const Routine& routine() const {
    return group->calls.empty() ? program->routines[0] : *group->calls.back().routine;
  }
  u32 local_base() const { return group->calls.empty() ? 0 : group->calls.back().local_base; }

  template <class... Parameters, class... Arguments>
  void notify(void (Observer::*event)(Parameters...), const Arguments&... arguments) const {
    for (Observer* const observer : listeners.observers) (observer->*event)(arguments...);
  }

  // From the next operation on, the value tracker hears of each one of this block.
  void instrument_block() {
    block->instrumented = true;
    straight_end = 0;
  }

  // For a fault that a GPU would run past.
  void report(Fault fault) {
    fault.seen_at = work;
    if (context->checked) outcome.faults.add(fault);
  }
  // Ends the launch, as a GPU would. The caller must return without touching memory.
  void halt(Ending ending) {
    if (!stopped) outcome.ending = ending;
    stop();
  }
  void halt(Ending ending, Fault fault) {
    fault.seen_at = work;
    outcome.faults.add(fault);
    halt(ending);
  }

  // Call before anything whose result could depend on another block's timing, and do it only if
  // this returns true.
  [[nodiscard]] bool may_see_other_blocks() {
    if (!context->schedule.is_interleaved()) interrupt(Interruption::kNeedsOtherBlocks);
    return context->schedule.is_interleaved();
  }
};

inline void track_operation(Execution& x, const Op& op) {
  if (x.block->instrumented) [[unlikely]]
    x.listeners.values->before_operation(x, op);
}

// Every handler is called with an Execution, though most need only its registers.
inline Execution& execution(Registers& registers) { return static_cast<Execution&>(registers); }

}  // namespace gridlock::machine
