#include "machine/warp_sync.h"

#include <algorithm>

#include "machine/groups.h"
#include "machine/instructions/shuffle.h"
#include "machine/simd.h"
#include "machine/spin.h"
#include "machine/undefined.h"

namespace gridlock::machine {
namespace {

using State = Group::State;

const Plane& masks_of(const Execution& x, const Op& op) {
  static const Plane kWholeWarp = broadcast(kAllLanes);
  return op.control == Control::kWholeWarp ? kWholeWarp
                                           : *x.planes(op[op.destinations + op.sources - 1]);
}

// All the lanes that the active ones name.
LaneMask named_lanes(Execution& x, const Op& op) {
  const Plane& masks = masks_of(x, op);
  LaneMask named = 0;
  for (LaneMask rest = x.active; rest != 0;) {
    const LaneMask mask = masks[first_lane(rest)];
    const LaneMask same = simd::lanes_holding(masks, mask) & rest;
    if (const LaneMask outside = same & ~mask; outside != 0) [[unlikely]] {
      x.outcome.faults.add({.kind = Fault::Kind::kOutsideOwnMask,
                            .at = x.place(op.site, first_lane(outside)),
                            .mask = mask,
                            .count = static_cast<u64>(std::popcount(outside))});
    }
    named |= mask;
    rest &= ~same;
  }
  return named;
}

void run_in_place(Execution& x, const Op& op) {
  const LaneMask orphans = lanes_without_source(x, op);
  if (!x.warp->probes.empty()) note_meeting(*x.warp, x.active);
  if (x.block->follows_undefined) propagate(x, op);
  op.run(x, op);
  if (orphans != 0) shuffle_undefined(x, op, orphans);
}

// Lanes of a waiting group that name the same mask.
struct Party {
  std::size_t group;
  LaneMask lanes;
};

void bind(Execution& x, const Party& party) {
  x.bind(x.warp->groups[party.group]);
  x.activate(party.lanes);
}

const Op& op_of(const Execution& x, const Party& party) {
  return x.program->ops[x.warp->groups[party.group].pc];
}

// Collects the parties' operands in one frame, runs the operation there, and hands the results
// back.
void run_together(Execution& x, const std::vector<Party>& parties, LaneMask lanes) {
  constexpr u32 kRoom = 4;  // planes for an operand
  Op joint = op_of(x, parties[0]);
  const u32 operands = joint.destinations + joint.sources;
  std::vector<Plane> frame(kRoom * operands + 1);
  std::vector<Slot> slots;
  for (u32 i = 0; i < operands; ++i) slots.push_back(slot_at(Bank::kFrame, kRoom * i));
  for (const Party& party : parties) {
    bind(x, party);
    const Op& op = op_of(x, party);
    for (u32 i = op.destinations; i < operands; ++i) {
      for (u32 plane = 0; plane < x.program->planes_of(op, i); ++plane) {
        blend(frame[kRoom * i + plane], x.planes(op[i])[plane], party.lanes);
      }
    }
  }
  joint.operands = slots.data();
  x.banks[0] = reinterpret_cast<std::byte*>(frame.data());
  x.activate(lanes);
  const LaneMask orphans = lanes_without_source(x, joint);
  note_meeting(*x.warp, lanes);
  joint.run(x, joint);
  for (const Party& party : parties) {
    bind(x, party);
    const Op& op = op_of(x, party);
    for (u32 i = 0; i < op.destinations; ++i) {
      for (u32 plane = 0; plane < x.program->planes_of(op, i); ++plane) {
        blend(x.destination(op[i])[plane], frame[kRoom * i + plane], party.lanes);
      }
    }
    mark_destinations_defined(x, op);
    if ((orphans & party.lanes) != 0) shuffle_undefined(x, op, orphans & party.lanes);
  }
}

void run_and_resume(Execution& x, const std::vector<Party>& parties, LaneMask lanes) {
  const std::vector<Group>& groups = x.warp->groups;
  const Group& first = groups[parties[0].group];
  const bool one_place = std::ranges::all_of(parties, [&](const Party& party) {
    return groups[party.group].pc == first.pc && groups[party.group].calls == first.calls;
  });
  if (one_place) {
    bind(x, {parties[0].group, lanes});
    run_in_place(x, op_of(x, parties[0]));
  } else {
    run_together(x, parties, lanes);
  }
  for (const Party& party : parties) {
    Group& group = x.warp->groups[party.group];
    if (party.lanes != group.lanes) {
      split_off(*x.warp, group, party.lanes, group.pc + 1);
    } else {
      group.state = State::kReady;
      ++group.pc;
    }
  }
}

// The waiting lanes that run the same kind of operation as `op`, with this mask.
LaneMask find_parties(Execution& x, const Op& op, LaneMask mask, std::vector<Party>& parties) {
  LaneMask all = 0;
  for (std::size_t index = 0; index < x.warp->groups.size(); ++index) {
    Group& group = x.warp->groups[index];
    const Op& own = x.program->ops[group.pc];
    if (group.state != State::kAtWarpSync || own.run != op.run || own.immediate != op.immediate) {
      continue;
    }
    // An amendment must stand where the warp is whole.
    if (&own != &op && (x.sites[own.site].inserted || x.sites[op.site].inserted)) continue;
    x.bind(group);
    const LaneMask lanes = simd::lanes_holding(masks_of(x, own), mask) & group.lanes;
    if (lanes != 0) parties.push_back({index, lanes});
    all |= lanes;
  }
  return all;
}

bool run_one(Execution& x, bool even_if_incomplete) {
  for (Group& group : x.warp->groups) {
    if (group.state != State::kAtWarpSync) continue;
    const Op& op = x.program->ops[group.pc];
    x.bind(group);
    const Plane& masks = masks_of(x, op);
    for (LaneMask rest = group.lanes; rest != 0;) {
      const u32 lane = first_lane(rest);
      const LaneMask mask = masks[lane];
      rest &= ~simd::lanes_holding(masks, mask);
      std::vector<Party> parties;
      const LaneMask present = find_parties(x, op, mask, parties);
      if (const LaneMask missing = mask & x.warp->live & ~present; missing != 0) {
        if (!even_if_incomplete) continue;
        Fault fault{.kind = Fault::Kind::kLanesMissing, .at = x.place(op.site, lane)};
        fault.mask = mask;
        fault.missing = missing;
        for (const Group& other : x.warp->groups) {
          if (!has_lane(other.lanes, first_lane(missing))) continue;
          fault.other = x.place(x.program->ops[other.pc].site, first_lane(missing));
        }
        x.outcome.faults.add(fault);
      }
      run_and_resume(x, parties, present);
      return true;
    }
  }
  return false;
}

}  // namespace

bool run_if_complete(Execution& x, const Op& op) {
  if ((named_lanes(x, op) & x.warp->live & ~x.active) != 0) return false;
  run_in_place(x, op);
  return true;
}

void run_gathered(Execution& x) {
  const auto any = [&](State state) {
    return std::ranges::count(x.warp->groups, state, &Group::state) != 0;
  };
  while (any(State::kAtWarpSync)) {
    if (run_one(x, false)) continue;
    if (any(State::kReady) || any(State::kAsleep) || any(State::kAtClusterBarrier)) return;
    run_one(x, true);
  }
}

}  // namespace gridlock::machine
