#include "check/streams/launch_clocks.h"

#include <algorithm>

namespace gridlock::check {
namespace {

using isa::lane_bit;
using isa::lanes_of;
using isa::Site;

bool reaches_other_launches(const Site& site) {
  return is_strong_between_launches(site) && site.space != ptx::Space::kShared;
}

template <class Test>
bool has_site(const machine::Run& run, Test test) {
  return std::ranges::any_of(run.grids(), [&](const machine::Grid& grid) {
    return std::ranges::any_of(grid.program->sites, [&](const Site& site) {
      return reaches_other_launches(site) && test(site);
    });
  });
}

constexpr memory::HostClock kNoHost;

// Later times all count as the same.
u32 outside_clock_at(memory::HostTime time) { return std::min<u64>(time, ~u32{0} - 1); }

bool is_dependency_control(const isa::Op& op) { return op.opcode == isa::Opcode::kGriddepcontrol; }

}  // namespace

bool LaunchClocks::may_use_flags(const machine::Run& run) {
  return has_site(run, [](const Site& site) { return site.acquires() || site.releases(); }) &&
         has_site(run, [](const Site& site) { return site.may_wait() || site.writes_strongly(); });
}

bool LaunchClocks::controls_dependents(const machine::Run& run) {
  return std::ranges::any_of(run.grids(), [](const machine::Grid& grid) {
    return std::ranges::any_of(grid.program->ops, is_dependency_control);
  });
}

LaunchClocks::LaunchClocks(const machine::Run& run, const memory::HostClock* host)
    : run_(run),
      host_(host != nullptr ? host : &kNoHost),
      uses_flags_(may_use_flags(run)),
      acquires_(has_site(run, [](const Site& site) { return site.acquires(); })),
      dependency_block_(run.blocks()),
      is_trigger_(run.sites()),
      holds_next_back_(run.grids().size()) {
  order_.begin(run, !uses_flags_, ~u32{0});
  clocks().common.has_release_and_acquire = true;  // the other half may be outside
  clocks().common.spans_devices = false;           // the system's scope is followed here
  for (const machine::Grid& grid : run.grids()) {
    for (const isa::Op& op : grid.program->ops) {
      if (is_dependency_control(op) && op.immediate != 0)
        is_trigger_[grid.first_site + op.site] = true;
    }
  }
}

void LaunchClocks::start_block(const machine::Block& block) {
  order_.start_block(block);
  if (blocks_.size() <= block.slot) blocks_.resize(block.slot + 1);
  blocks_[block.slot] = {};
}

void LaunchClocks::end_block(const machine::Block& block) {
  const BlockState state = std::exchange(blocks_[block.slot], {});
  if (state.dependency != 0 && !state.triggered_early) {
    holds_next_back_[block.grid - run_.grids().data()] = true;
  }
  order_.end_block(block);
}

void LaunchClocks::fence(const Actor& actor) {
  order_.fence(actor);
  const Site& site = *actor.site;
  if (site.kind != Site::Kind::kFence || site.scope != isa::Scope::kSystem || !site.releases()) {
    return;
  }
  BlockState& state = state_of(actor);
  state.system_fences.resize(actor.warp->block->warps.size() * isa::kWarpSize);
  for (const u32 lane : lanes_of(actor.lanes)) {
    state.system_fences[actor.warp->index * isa::kWarpSize + lane] =
        clocks().warp_of(actor).fence_release(kGpuLevel, lane);
  }
  if (!site.sequential || !clocks().common.has_sc_fence_and_barrier) return;
  state.sc_fences = clocks().release(state.sc_fences, actor, actor.lanes,
                                     clocks().release_clock(actor, actor.lanes));
}

void LaunchClocks::meet(const machine::Block& block) {
  BlockState& state = blocks_[block.slot];
  state.sc_fences_met = state.sc_fences;
}

VectorClock LaunchClocks::release_from_outside(u32 block, u32 clock) {
  return clocks().common.graph.release(0, {.block = block, .block_before = clock + 1}, 0,
                                       clock + 1);
}

bool LaunchClocks::follows(const Moment& moment, u32 outside_block, u32 clock) {
  ClockGraph& graph = clocks().common.graph;
  const Epoch outside{outside_block, 0, 0, clock};
  return graph.covers(moment.of_block, outside, moment.of_thread);
}

void LaunchClocks::access_strongly(const Access& access) {
  const Site& site = *access.site;
  if (site.kind == Site::Kind::kArrive || site.kind == Site::Kind::kWait) return;
  const bool synchronizes = order_.may_synchronize(access);
  const bool is_flag = uses_flags_ && access.is_global() && is_strong_between_launches(site);
  const bool reads_flag = is_flag && acquires_ && site.may_wait();
  if (!synchronizes && !reads_flag) return;
  access.for_each_lane_in_order([&](u32 lane) {
    const u64 address = access.allocation->address + access.offset(lane);
    if (synchronizes && site.reads_strongly()) order_.read_strongly(access, lane);
    for (u32 at = 0; reads_flag && at < access.size; at += site.element_size) {
      read_flag(access, lane, address + at);
    }
    if (!synchronizes || !isa::has_lane(access.writes, lane)) return;
    order_.write_strongly(access, lane);
    for (u32 at = 0; is_flag && at < access.size; at += site.element_size) {
      write_flag(access, lane, address + at);
    }
  });
}

void LaunchClocks::read_flag(const Access& access, u32 lane, u64 address) {
  Flag& flag = flags_[address];
  if (flag.from_outside == 0) flag.outside_block = ++last_outside_block_;
  if (const u32 clock = outside_clock_at(host_->last_write);
      flag.from_outside == 0 || flag.outside_clock != clock) {
    flag.outside_clock = clock;
    flag.from_outside = release_from_outside(flag.outside_block, clock);
  }
  WarpClocks& warp = clocks().warp_of(access);
  if (access.site->acquires()) return clocks().acquire(warp, lane, flag.from_outside);
  VectorClock& seen = warp.fence_acquire(kGpuLevel, lane);
  seen = clocks().join(seen, flag.from_outside);
  if (!clocks().common.has_sc_fence_and_barrier) return;
  warp.sc_own.fence_acquire[kGpuLevel] =
      clocks().join(warp.sc_own.fence_acquire[kGpuLevel], flag.from_outside);
}

void LaunchClocks::write_flag(const Access& access, u32 lane, u64 address) {
  const auto add = [&](VectorClock Flag::*sequence, const ReleaseClock& clock, VectorClock fences) {
    if (clock.empty() && fences == 0) return;
    VectorClock& last = flags_[address].*sequence;
    last = clocks().release(last, access, clock.empty() ? 0 : lane_bit(lane), clock, fences);
  };
  WarpClocks& warp = clocks().warp_of(access);
  const ThreadClocks& thread = warp.thread(lane);
  const bool released_here =
      thread.write_level == kGpuLevel &&
      thread.write_address == access.allocation->address + access.offset(lane);
  const ReleaseClock fenced = warp.fence_release(kGpuLevel, lane);
  const bool is_later = released_here && thread.write_release.lanes_before > fenced.lanes_before;
  add(&Flag::released, is_later ? thread.write_release : fenced,
      warp.sc_received.fence_release[kGpuLevel]);

  const BlockState& state = state_of(access);
  ReleaseClock to_system;
  if (access.site->releases() && access.site->scope == isa::Scope::kSystem) {
    to_system = thread.write_release;
  } else if (!state.system_fences.empty()) {
    to_system = state.system_fences[access.warp->index * isa::kWarpSize + lane];
  }
  if (to_system.empty() && state.sc_fences_met == 0) return;
  Flag& flag = flags_[address];
  if (flag.released_to_system != 0 && flag.released_to_system_at != host_->now) {
    earlier_releases_[address].push_back({flag.released_to_system_at, flag.released_to_system});
  }
  flag.released_to_system_at = host_->now;
  add(&Flag::released_to_system, to_system, state.sc_fences_met);
}

void LaunchClocks::control_dependency(const Actor& actor) {
  BlockState& state = state_of(actor);
  if (is_trigger_[actor.site_id]) {
    state.triggered_early |= early_lanes(actor) != 0;
    return;
  }
  anyone_waited_ = true;
  if (state.dependency == 0) state.dependency = release_from_outside(dependency_block_, 0);
  state.awaited[actor.warp->index] |= actor.lanes;
  for (const u32 lane : lanes_of(actor.lanes)) {
    clocks().acquire(clocks().warp_of(actor), lane, state.dependency);
  }
}

LaneMask LaunchClocks::early_lanes(const Actor& actor) {
  LaneMask& awaited = state_of(actor).awaited[actor.warp->index];
  if (!anyone_waited_) return actor.lanes;
  // Most lanes hold the same clock as the one before.
  VectorClock refuted = ~VectorClock{0};
  for (const u32 lane : lanes_of(actor.lanes & ~awaited)) {
    const Moment now = moment(actor, lane);
    if (now.of_thread == refuted) continue;
    if (follows(now, dependency_block_, 0)) {
      awaited |= lane_bit(lane);
    } else {
      refuted = now.of_thread;
    }
  }
  return actor.lanes & ~awaited;
}

LaunchClocks::Moment LaunchClocks::moment(const Actor& actor, u32 lane) {
  const BlockClocks& block = clocks().block_of(actor);
  return {{block.id, actor.warp->index, lane_bit(lane), block.clock},
          clocks().warp_of(actor).acquired[lane],
          block.acquired};
}

bool LaunchClocks::is_released(const Moment& moment, u64 flag) {
  const Flag* const found = flags_.find(flag);
  return found != nullptr && clocks().common.graph.covers(found->released, moment.epoch);
}

bool LaunchClocks::is_released_to_system(const Moment& moment, u64 flag, memory::HostTime until) {
  const Flag* const found = flags_.find(flag);
  if (found == nullptr) return false;
  ClockGraph& graph = clocks().common.graph;
  if (found->released_to_system_at <= until) {
    return graph.covers(found->released_to_system, moment.epoch);
  }
  const std::vector<SystemRelease>& earlier = earlier_releases_[flag];
  const auto next = std::ranges::upper_bound(earlier, until, {}, &SystemRelease::at);
  return next != earlier.begin() && graph.covers(std::prev(next)->released, moment.epoch);
}

bool LaunchClocks::has_acquired(const Moment& moment, u64 flag, memory::HostTime since) {
  const Flag* const found = flags_.find(flag);
  return found != nullptr && found->from_outside != 0 &&
         follows(moment, found->outside_block, outside_clock_at(since));
}

}  // namespace gridlock::check
