// Happens-before between a launch's threads and what lies outside it: other launches and the host.
// It keeps the race detector's kind of clocks, and adds the outside to them. Each flag that the
// launch reads, and griddepcontrol.wait, gives a release by a block that does not exist; a thread
// follows the outside once its clock covers that. That block's clock is the host's. Each flag that
// the launch writes collects all that was released through it, and the host's time of each step.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "check/races/order/happens_before.h"
#include "memory/footprint.h"

namespace gridlock::check {

// Whether threads of other launches are in the site's scope.
inline bool is_strong_between_launches(const isa::Site& site) {
  return site.strong() && site.scope >= isa::Scope::kGpu;
}

class LaunchClocks {
 public:
  // One thread's access, and what came before it.
  struct Moment {
    Epoch epoch;
    VectorClock of_thread;
    VectorClock of_block;
  };
  struct Flag {
    VectorClock released = 0;
    VectorClock released_to_system = 0;
    memory::HostTime released_to_system_at = 0;
    VectorClock from_outside = 0;  // what a read of it takes; 0 until there is one
    u32 outside_block = 0;
    u32 outside_clock = 0;
  };

  // Without either, no clock could tell anything.
  static bool may_use_flags(const machine::Run& run);
  static bool controls_dependents(const machine::Run& run);

  LaunchClocks(const machine::Run& run, const memory::HostClock* host);

  // For the events that need nothing more.
  HappensBefore& order() { return order_; }
  void start_block(const machine::Block& block);
  void end_block(const machine::Block& block);
  void fence(const Actor& actor);
  // Some threads of the block have met.
  void meet(const machine::Block& block);
  void access_strongly(const Access& access);
  void control_dependency(const Actor& actor);

  // Those of the lanes that no griddepcontrol.wait happens before.
  LaneMask early_lanes(const Actor& actor);
  Moment moment(const Actor& actor, u32 lane);

  // These still answer when the run is over. The first three are as in memory::FlagOrder.
  bool is_released(const Moment& moment, u64 flag);
  bool is_released_to_system(const Moment& moment, u64 flag, memory::HostTime until);
  bool has_acquired(const Moment& moment, u64 flag, memory::HostTime since);
  const FlatMap<Flag>& flags() const { return flags_; }
  // Whether a block of the run's nth launch let the next one start only after its wait.
  bool holds_next_back(std::size_t launch) const { return holds_next_back_[launch]; }

 private:
  struct BlockState {
    std::array<LaneMask, 32> awaited{};  // by warp: lanes that are known to follow a wait
    VectorClock dependency = 0;          // what its waits acquire; 0 before the first
    bool triggered_early = false;
    // By thread, what came before its last fence of the system's scope. Empty before the first.
    std::vector<ReleaseClock> system_fences;
    // The same for all its fence.sc, now and when its threads last met: see sc_fences.h.
    VectorClock sc_fences = 0;
    VectorClock sc_fences_met = 0;
  };

  struct SystemRelease {
    memory::HostTime at;
    VectorClock released;
  };

  Clocks& clocks() { return order_.clocks(); }
  BlockState& state_of(const Actor& actor) { return blocks_[actor.warp->block->slot]; }
  VectorClock release_from_outside(u32 block, u32 clock);
  bool follows(const Moment& moment, u32 outside_block, u32 clock);
  void read_flag(const Access& access, u32 lane, u64 address);
  void write_flag(const Access& access, u32 lane, u64 address);

  const machine::Run& run_;        // only while it runs
  const memory::HostClock* host_;  // likewise
  HappensBefore order_;
  bool uses_flags_;
  bool acquires_ = false;
  u32 dependency_block_;
  u32 last_outside_block_ = dependency_block_;
  bool anyone_waited_ = false;
  std::vector<bool> is_trigger_;  // by site
  std::vector<bool> holds_next_back_;
  std::vector<BlockState> blocks_;  // by slot
  FlatMap<Flag> flags_;             // by address
  // By address, what a flag had released each time that the host's clock moved on.
  std::unordered_map<u64, std::vector<SystemRelease>> earlier_releases_;
};

}  // namespace gridlock::check
