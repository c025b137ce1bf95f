#include "machine/interpreter/warp_sync.h"

#include <algorithm>

#include "isa/vectors.h"
#include "machine/interpreter/groups.h"
#include "machine/scheduler/spin.h"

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
  if (op.control == Control::kWholeWarp) return kAllLanes;
  const Plane& masks = masks_of(x, op);
  if (is_uniform(op[op.destinations + op.sources - 1]) && (x.active & ~masks[0]) == 0)
    return masks[0];
  LaneMask named = 0;
  for (LaneMask rest = x.active; rest != 0;) {
    const LaneMask mask = masks[first_lane(rest)];
    const LaneMask same = lanes_holding(masks, mask) & rest;
    if (const LaneMask outside = same & ~mask; outside != 0) [[unlikely]] {
      x.report({.kind = Fault::Kind::kOutsideOwnMask,
                .at = x.place(op.site, first_lane(outside)),
                .mask = mask,
                .count = static_cast<u64>(std::popcount(outside))});
    }
    named |= mask;
    rest &= ~same;
  }
  return named;
}

LaneMask lanes_without_source(const Execution& x, const Op& op) {
  if (op.opcode != Opcode::kShfl || x.listeners.values == nullptr) return 0;
  return x.listeners.values->lanes_without_source(x, op);
}

void run_in_place(Execution& x, const Op& op) {
  const LaneMask orphans = lanes_without_source(x, op);
  if (!x.warp->spins.empty()) note_warp_sync(*x.warp, x.active);
  track_operation(x, op);
  op.run(x, op);
  if (orphans != 0) x.listeners.values->on_absent_source(x, op, orphans);
}

// Lanes of a waiting group that name the same mask.
struct Participant {
  std::size_t group;
  LaneMask lanes;
};

void bind(Execution& x, const Participant& participant) {
  x.bind(x.warp->groups[participant.group]);
  x.activate(participant.lanes);
}

const Op& op_of(const Execution& x, const Participant& participant) {
  return x.program->ops[x.warp->groups[participant.group].pc];
}

// Collects the participants' operands in one frame, runs the operation there, and hands the results
// back.
void run_together(Execution& x, const std::vector<Participant>& participants, LaneMask lanes) {
  constexpr u32 kRoom = 4;  // planes for an operand
  Op joint = op_of(x, participants[0]);
  const u32 operands = joint.destinations + joint.sources;
  std::vector<Plane> frame(kRoom * operands + 1);
  std::vector<Slot> slots;
  for (u32 i = 0; i < operands; ++i) slots.push_back(slot_at(Bank::kFrame, kRoom * i));
  for (const Participant& participant : participants) {
    bind(x, participant);
    const Op& op = op_of(x, participant);
    for (u32 i = op.destinations; i < operands; ++i) {
      for (u32 plane = 0; plane < x.program->planes_of(op, i); ++plane) {
        blend(frame[kRoom * i + plane], x.planes(op[i])[plane], participant.lanes);
      }
    }
  }
  joint.operands = slots.data();
  x.banks[0] = reinterpret_cast<std::byte*>(frame.data());
  x.activate(lanes);
  const LaneMask orphans = lanes_without_source(x, joint);
  note_warp_sync(*x.warp, lanes);
  joint.run(x, joint);
  for (const Participant& participant : participants) {
    bind(x, participant);
    const Op& op = op_of(x, participant);
    for (u32 i = 0; i < op.destinations; ++i) {
      for (u32 plane = 0; plane < x.program->planes_of(op, i); ++plane) {
        blend(x.destination(op[i])[plane], frame[kRoom * i + plane], participant.lanes);
      }
    }
    if (x.block->instrumented) x.listeners.values->after_joint_operation(x, op);
    if ((orphans & participant.lanes) != 0)
      x.listeners.values->on_absent_source(x, op, orphans & participant.lanes);
  }
}

void run_and_resume(Execution& x, const std::vector<Participant>& participants, LaneMask lanes) {
  const std::vector<Group>& groups = x.warp->groups;
  const Group& first = groups[participants[0].group];
  const bool one_place = std::ranges::all_of(participants, [&](const Participant& participant) {
    return groups[participant.group].pc == first.pc &&
           groups[participant.group].calls == first.calls;
  });
  if (one_place) {
    bind(x, {participants[0].group, lanes});
    run_in_place(x, op_of(x, participants[0]));
  } else {
    run_together(x, participants, lanes);
  }
  for (const Participant& participant : participants) {
    Group& group = x.warp->groups[participant.group];
    if (participant.lanes != group.lanes) {
      split_off(*x.warp, group, participant.lanes, group.pc + 1);
    } else {
      group.state = State::kReady;
      ++group.pc;
    }
  }
}

// The waiting lanes that run the same kind of operation as `op`, with this mask.
LaneMask find_participants(Execution& x, const Op& op, LaneMask mask,
                           std::vector<Participant>& participants) {
  LaneMask all = 0;
  for (std::size_t index = 0; index < x.warp->groups.size(); ++index) {
    Group& group = x.warp->groups[index];
    const Op& own = x.program->ops[group.pc];
    if (group.state != State::kAtWarpSync || own.run != op.run || own.immediate != op.immediate) {
      continue;
    }
    if (&own != &op && (x.sites[own.site].aligned || x.sites[op.site].aligned)) continue;
    x.bind(group);
    const LaneMask lanes = lanes_holding(masks_of(x, own), mask) & group.lanes;
    if (lanes != 0) participants.push_back({index, lanes});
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
      rest &= ~lanes_holding(masks, mask);
      std::vector<Participant> participants;
      const LaneMask present = find_participants(x, op, mask, participants);
      if (const LaneMask missing = mask & x.warp->live & ~present; missing != 0) {
        if (!even_if_incomplete) continue;
        Fault fault{.kind = Fault::Kind::kLanesMissing, .at = x.place(op.site, lane)};
        fault.mask = mask;
        fault.missing = missing;
        for (const Group& other : x.warp->groups) {
          if (!has_lane(other.lanes, first_lane(missing))) continue;
          fault.other = x.place(x.program->ops[other.pc].site, first_lane(missing));
        }
        x.report(fault);
      }
      run_and_resume(x, participants, present);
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
