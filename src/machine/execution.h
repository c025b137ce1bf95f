// All that an operation can reach while one thread of the host runs a warp.
#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "machine/l1_cache.h"
#include "machine/observer.h"
#include "machine/outcome.h"
#include "machine/run_queue.h"
#include "machine/stage.h"

namespace gridlock::machine {

// Thrown to end the run at a fault that would end a launch on a GPU.
struct LaunchEnds {
  Ending ending;
};

struct Execution : Registers {
  // What runs now.
  Warp* warp = nullptr;
  Group* group = nullptr;
  Block* block = nullptr;
  const Grid* grid = nullptr;
  const Program* program = nullptr;
  const Site* sites = nullptr;
  const Op* straight_end = nullptr;  // operations before it may run with no look at the warp

  Stage* stage = nullptr;
  std::span<Observer* const> observers;
  std::vector<Observer*> access_observers;
  bool lockstep = false;
  RunQueue queue;
  Random random;
  Outcome outcome;
  std::vector<L1Cache> l1;                              // by SM; empty if the run leaves them out
  std::array<memory::Allocation*, 64> recent{};         // by site
  std::array<const memory::Allocation*, 256> untold{};  // by site: see untold_load.h
  std::map<u32, Fault> undefined_origins;               // by site: the first undefined read
  u64 now = 0;
  u64 clock_step = 1;
  u64 polls = 0;
  u64 calm = 0;  // numbers the stretches of turns in which every warp only repeated itself
  bool polled_host_memory = false;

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
  void tell(void (Observer::*event)(Parameters...), const Arguments&... arguments) const {
    for (Observer* const observer : observers) (observer->*event)(arguments...);
  }

  void tell(const Access& access) const {
    for (Observer* const observer : access_observers) observer->on_access(access);
  }

  void leave_isolation() const {
    if (stage->schedule.isolated) throw NeedsOtherBlocks{};
  }
  // An acquire at the scope of a cluster or wider empties the SM's L1.
  void refresh_l1(const Site& site) {
    if (!l1.empty() && site.acquires() && site.scope != Scope::kBlock) l1[block->sm].drop_all();
  }
};

// Every handler is called with an Execution, though most need only its registers.
inline Execution& execution(Registers& registers) { return static_cast<Execution&>(registers); }

}  // namespace gridlock::machine
