#include "machine/spin.h"

#include <algorithm>
#include <utility>

#include "machine/access.h"
#include "machine/simd.h"

namespace gridlock::machine {
namespace {

constexpr std::size_t kMaxWatches = 1024;

void update_watched(Warp& warp) {
  warp.watched = 0;
  for (const Probe& probe : warp.probes) warp.watched |= probe.quiet ? probe.lanes : 0;
}

bool encloses(const Probe& probe, const Group& group) {
  if (probe.depth > group.calls.size()) return false;
  const u32 pc = group.pc_at_depth(probe.depth);
  return probe.loop->begin <= pc && pc < probe.loop->end;
}

// Takes a new copy of the loop's registers. True if it equals the old one.
bool renew_carried(const Execution& x, Probe& probe) {
  const std::vector<u32>& planes = probe.loop->carried;
  bool same = probe.carried.size() == planes.size();
  probe.carried.resize(planes.size());
  for (std::size_t i = 0; i < planes.size(); ++i) {
    const Plane& now = *x.planes(slot_at(Bank::kFrame, planes[i]));
    same = same && (~simd::equal_lanes(now, probe.carried[i]) & probe.lanes) == 0;
    probe.carried[i] = now;
  }
  return same;
}

void begin_lap(Probe& probe) {
  probe.earlier_digest = std::exchange(probe.digest, 0);
  probe.quiet = true;
  probe.met_others = false;
  probe.watches.clear();
}

}  // namespace

Lap finish_lap(Execution& x, const Loop& loop, bool sampled) {
  Warp& warp = *x.warp;
  const Group& group = *x.group;
  const auto is_own = [&](const Probe& probe) {
    return probe.loop == &loop && probe.lanes == group.lanes && probe.depth == group.calls.size();
  };
  std::erase_if(warp.probes, [&](const Probe& probe) {
    if ((probe.lanes & group.lanes) == 0 || is_own(probe)) return false;
    const bool same_loop = probe.loop == &loop && probe.depth == group.calls.size();
    return same_loop || !encloses(probe, group);
  });
  const bool waits = loop.polls || loop.endless;
  x.polls += waits ? 1 : 0;
  Lap lap = Lap::kWorking;
  const auto own = std::ranges::find_if(warp.probes, is_own);
  if (own == warp.probes.end()) {
    if (waits || sampled) {
      renew_carried(x, warp.probes.emplace_back(Probe{&loop, group.lanes, group.calls.size()}));
    }
  } else if (const bool same_registers = renew_carried(x, *own); !same_registers && !waits) {
    warp.probes.erase(own);
  } else {
    own->repeats =
        same_registers && own->quiet && std::ranges::none_of(own->watches, &Watch::changed);
    own->calm_laps = std::exchange(own->calm, x.calm) == x.calm ? own->calm_laps + 1 : 0;
    own->idle = own->repeats || (waits && own->digest == own->earlier_digest);
    lap = own->repeats && !own->met_others ? Lap::kAsleep : own->idle ? Lap::kIdle : Lap::kWorking;
    if (lap != Lap::kAsleep) begin_lap(*own);
  }
  update_watched(warp);
  return lap;
}

void note_read(Execution& x, const Access& access) {
  const bool polled = access.site->facts->polled;
  if (!polled && (x.warp->watched & access.lanes) == 0) return;
  x.polled_host_memory |= access.allocation->host_visible();
  for (Probe& probe : x.warp->probes) {
    const LaneMask lanes = probe.lanes & access.lanes;
    for (const u32 lane : lanes_of(lanes & ~(access.repeats & lanes << 1))) {
      for (u32 at = 0; at < access.size; at += 8) {
        Watch watch{access.data + access.offsets[lane] + at, 0, std::min(access.size, 8U)};
        std::memcpy(&watch.value, watch.at, watch.size);
        if (probe.quiet) probe.watches.push_back(watch);
        if (!polled) continue;
        probe.digest += Random::mix(watch.value + Random::mix(access.offset(lane) + at + 1));
        probe.polled = access.allocation;
        probe.polled_offset = access.offset(lane);
      }
    }
    if (probe.watches.size() > kMaxWatches) probe.quiet = false;
  }
}

void note_write(Execution& x, const Access& access, u32 lane, const std::byte* bytes) {
  const std::byte* const old = access.data + access.offsets[lane];
  for (u32 at = 0; at < access.size; ++at) {
    if (old[displacement(access, at)] == bytes[at]) continue;
    // Work that moves on through memory is progress, whatever it polls beside.
    for (Probe& probe : x.warp->probes) {
      if (probe.quiet && has_lane(probe.lanes, lane)) probe.digest += access.offset(lane);
    }
    note_effect(*x.warp, lane_bit(lane));
    return;
  }
}

void note_effect(Warp& warp, LaneMask lanes) {
  for (Probe& probe : warp.probes) probe.quiet &= (probe.lanes & lanes) == 0;
  update_watched(warp);
}

void note_meeting(Warp& warp, LaneMask lanes) {
  for (Probe& probe : warp.probes) {
    probe.met_others |= (probe.lanes & lanes) != 0 && (lanes & ~probe.lanes) != 0;
  }
}

void note_barrier(Warp& warp) {
  for (Probe& probe : warp.probes) probe.met_others = true;
}

void forget_deeper_probes(Warp& warp, const Group& group) {
  std::erase_if(warp.probes, [&](const Probe& probe) {
    return (probe.lanes & group.lanes) != 0 && probe.depth > group.calls.size();
  });
  update_watched(warp);
}

const Probe* probe_around(const Warp& warp, const Group& group) {
  const Probe* innermost = nullptr;
  for (const Probe& probe : warp.probes) {
    if ((probe.lanes & group.lanes) == 0 || !encloses(probe, group)) continue;
    if (innermost == nullptr || std::pair(probe.depth, probe.loop->begin) >
                                    std::pair(innermost->depth, innermost->loop->begin)) {
      innermost = &probe;
    }
  }
  return innermost;
}

bool wake_if_changed(Warp& warp) {
  bool woke = false;
  for (Group& group : warp.groups) {
    if (group.state != Group::State::kAsleep) continue;
    auto* const probe = const_cast<Probe*>(probe_around(warp, group));
    if (probe != nullptr) {
      if (std::ranges::none_of(probe->watches, &Watch::changed)) continue;
      begin_lap(*probe);
      probe->idle = probe->repeats = false;
    }
    group.state = Group::State::kReady;
    woke = true;
  }
  if (woke) update_watched(warp);
  return woke;
}

}  // namespace gridlock::machine
