#include "machine/scheduler/spin.h"

#include <algorithm>
#include <utility>

#include "isa/vectors.h"

namespace gridlock::machine {
namespace {

constexpr std::size_t kMaxWatchpoints = 1024;

void update_watched(Warp& warp) {
  warp.watched = warp.is_quiet ? kAllLanes : 0;
  for (const SpinLoop& spin : warp.spins) warp.watched |= spin.quiet ? spin.lanes : 0;
}

bool encloses(const SpinLoop& spin, const Group& group) {
  if (spin.depth > group.calls.size()) return false;
  const u32 pc = group.pc_at_depth(spin.depth);
  return spin.loop->begin <= pc && pc < spin.loop->end;
}

// Takes a new copy of the loop's registers. True if it equals the old one.
bool renew_carried(const Execution& x, SpinLoop& spin) {
  const std::vector<u32>& planes = spin.loop->carried;
  bool same = spin.carried.size() == planes.size();
  spin.carried.resize(planes.size());
  for (std::size_t i = 0; i < planes.size(); ++i) {
    const Plane& now = *x.planes(slot_at(Bank::kFrame, planes[i]));
    same = same && (~equal_lanes(now, spin.carried[i]) & spin.lanes) == 0;
    spin.carried[i] = now;
  }
  return same;
}

// While lanes leave a loop one after another, as in a search, it repeats nothing and needs no
// watch. But a lane that starts a loop alone is probably waiting.
bool have_thinned_out(Warp& warp, const Loop& loop, LaneMask lanes) {
  const auto [last_loop, last_lanes] = std::exchange(warp.last_iteration, {&loop, lanes});
  const bool goes_on = last_loop == &loop || (last_loop == nullptr && !std::has_single_bit(lanes));
  return goes_on && lanes != last_lanes && (lanes & ~last_lanes) == 0;
}

void begin_iteration(SpinLoop& spin) {
  spin.earlier_digest = std::exchange(spin.digest, 0);
  spin.quiet = true;
  spin.synchronized = false;
  spin.watchpoints.clear();
}

}  // namespace

Iteration finish_iteration(Execution& x, const Loop& loop, bool sampled) {
  Warp& warp = *x.warp;
  const Group& group = *x.group;
  const bool are_fewer = have_thinned_out(warp, loop, group.lanes);
  const auto is_own = [&](const SpinLoop& spin) {
    return spin.loop == &loop && spin.lanes == group.lanes && spin.depth == group.calls.size();
  };
  std::erase_if(warp.spins, [&](const SpinLoop& spin) {
    if ((spin.lanes & group.lanes) == 0 || is_own(spin)) return false;
    return (spin.loop == &loop && spin.depth == group.calls.size()) || !encloses(spin, group);
  });
  const bool waits = loop.polls || loop.endless;
  x.polls += waits ? 1 : 0;
  Iteration iteration = Iteration::kWorking;
  const auto own = std::ranges::find_if(warp.spins, is_own);
  if (own == warp.spins.end()) {
    if ((waits && !are_fewer) || sampled) {
      renew_carried(x, warp.spins.emplace_back(SpinLoop{&loop, group.lanes, group.calls.size()}));
    }
  } else if (const bool same_registers = renew_carried(x, *own); !same_registers && !waits) {
    warp.spins.erase(own);
  } else {
    own->repeats = same_registers && own->quiet &&
                   std::ranges::none_of(own->watchpoints, &Watchpoint::changed);
    if (own->repeats && x.listeners.hangs != nullptr)
      x.listeners.hangs->on_repeated_iteration(warp, *own);
    own->idle = own->repeats || (waits && own->digest == own->earlier_digest);
    iteration = own->repeats && !own->synchronized ? Iteration::kAsleep
                : own->idle                        ? Iteration::kIdle
                                                   : Iteration::kWorking;
    if (iteration != Iteration::kAsleep) begin_iteration(*own);
  }
  update_watched(warp);
  return iteration;
}

void note_read(Execution& x, const Access& access, const std::byte* seen) {
  const bool polled = access.site->facts->polled;
  if (!polled && (x.warp->watched & access.lanes) == 0) return;
  x.port.polled_host_memory |= access.allocation->host_visible();
  for (SpinLoop& spin : x.warp->spins) {
    const LaneMask lanes = spin.lanes & access.lanes;
    if (spin.quiet) spin.watchpoints.reserve(kWarpSize);
    for (const u32 lane : lanes_of(lanes & ~(access.repeats & lanes << 1))) {
      for (u32 at = 0; at < access.size; at += 8) {
        const std::byte* const bytes = access.data + access.offsets[lane] + at;
        const u32 size = std::min(access.size, 8U);
        const u64 value =
            Watchpoint::read(seen != nullptr ? seen + lane * access.size + at : bytes, size);
        if (spin.quiet) spin.watchpoints.emplace_back() = {bytes, value, size};
        if (!polled) continue;
        spin.digest += Random::mix(value + (access.offset(lane) + at + 1) * 0x9E3779B97F4A7C15);
        spin.polled = access.allocation;
        spin.polled_offset = access.offset(lane);
      }
    }
    if (spin.watchpoints.size() > kMaxWatchpoints) spin.quiet = false;
  }
}

void note_changes(Warp& warp, const Access& access, LaneMask lanes) {
  if (lanes == 0) return;
  // Work that moves on through memory is progress, whatever it polls beside.
  for (SpinLoop& spin : warp.spins) {
    if (spin.quiet && (spin.lanes & lanes) != 0)
      spin.digest += access.offset(first_lane(spin.lanes & lanes));
  }
  note_effect(warp, lanes);
}

void note_write(Execution& x, const Access& access, u32 lane, const std::byte* bytes) {
  const std::byte* const old = access.data + access.offsets[lane];
  const bool may_be_undone = x.warp->is_quiet && !access.site->strong();
  // Lanes that write the same bytes are noted before any of them has written.
  const bool is_overwritten = access.same_bytes(lane) != lane_bit(lane);
  bool changes = false;
  for (u32 at = 0; at < access.size; ++at) {
    const std::byte* const byte = old + access.displacement(at);
    if (*byte == bytes[at]) continue;
    changes = true;
    if (may_be_undone && !is_overwritten) x.listeners.cycles->on_plain_write(byte, bytes[at]);
  }
  if (!changes) return;
  note_changes(*x.warp, access, lane_bit(lane));
  if (may_be_undone) ask_if_quiet(*x.warp, true);
}

void ask_if_quiet(Warp& warp, bool asks) {
  warp.is_quiet = asks;
  update_watched(warp);
}

void note_effect(Warp& warp, LaneMask lanes) {
  warp.is_quiet = false;
  for (SpinLoop& spin : warp.spins) spin.quiet &= (spin.lanes & lanes) == 0;
  update_watched(warp);
}

void note_warp_sync(Warp& warp, LaneMask lanes) {
  for (SpinLoop& spin : warp.spins) {
    spin.synchronized |= (spin.lanes & lanes) != 0 && (lanes & ~spin.lanes) != 0;
  }
}

void note_barrier(Warp& warp) {
  for (SpinLoop& spin : warp.spins) spin.synchronized = true;
}

void forget_deeper_spins(Warp& warp, const Group& group) {
  std::erase_if(warp.spins, [&](const SpinLoop& spin) {
    return (spin.lanes & group.lanes) != 0 && spin.depth > group.calls.size();
  });
  update_watched(warp);
}

const SpinLoop* spin_around(const Warp& warp, const Group& group) {
  const SpinLoop* innermost = nullptr;
  for (const SpinLoop& spin : warp.spins) {
    if ((spin.lanes & group.lanes) == 0 || !encloses(spin, group)) continue;
    if (innermost == nullptr || std::pair(spin.depth, spin.loop->begin) >
                                    std::pair(innermost->depth, innermost->loop->begin)) {
      innermost = &spin;
    }
  }
  return innermost;
}

const SpinLoop* spin_of(const Warp& warp, u32 lane) {
  const auto group = std::ranges::find_if(
      warp.groups, [&](const Group& any) { return isa::has_lane(any.lanes, lane); });
  return group == warp.groups.end() ? nullptr : spin_around(warp, *group);
}

u32 polled_bytes(const Program& program, const SpinLoop& spin) {
  return std::min<u64>(std::clamp<u32>(program.sites[spin.loop->site].size, 1, 8),
                       spin.polled->size - spin.polled_offset);
}

const SpinLoop* idle_spin(const Warp& warp, bool lockstep) {
  const SpinLoop* idle = nullptr;
  bool works = false;
  for (const Group& group : warp.groups) {
    const SpinLoop* const spin = spin_around(warp, group);
    if (spin != nullptr && spin->idle) {
      if (idle == nullptr || !spin->repeats) idle = spin;
    } else {
      works |= group.state == Group::State::kReady;
    }
  }
  // In lockstep the other lanes may be ready, but never get a turn.
  return works && !lockstep ? nullptr : idle;
}

bool wake_if_changed(Warp& warp) {
  bool woke = false;
  for (Group& group : warp.groups) {
    if (group.state != Group::State::kAsleep) continue;
    auto* const spin = const_cast<SpinLoop*>(spin_around(warp, group));
    if (spin != nullptr) {
      if (std::ranges::none_of(spin->watchpoints, &Watchpoint::changed)) continue;
      begin_iteration(*spin);
      spin->idle = spin->repeats = false;
    }
    group.state = Group::State::kReady;
    woke = true;
  }
  if (woke) update_watched(warp);
  return woke;
}

}  // namespace gridlock::machine
