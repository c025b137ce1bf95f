#include "machine/interpreter/groups.h"

#include <algorithm>

namespace gridlock::machine {
namespace {

using State = Group::State;

// Lanes inside a call come after those about to make it, and before those that it has returned to.
inline bool earlier(const Group& a, const Group& b) {
  if (a.calls.empty() && b.calls.empty()) return a.pc < b.pc;
  for (std::size_t depth = 0; depth <= std::min(a.calls.size(), b.calls.size()); ++depth) {
    const u32 own = a.pc_at_depth(depth), other = b.pc_at_depth(depth);
    if (own != other) return own < other;
  }
  return a.calls.size() < b.calls.size();
}

void merge_ready(std::vector<Group>& groups) {
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (groups[i].state != State::kReady) continue;
    for (std::size_t j = groups.size() - 1; j > i; --j) {
      const Group& other = groups[j];
      if (other.pc != groups[i].pc || other.state != State::kReady ||
          other.calls != groups[i].calls) {
        continue;
      }
      groups[i].lanes |= other.lanes;
      groups[i].yielded &= other.yielded;
      groups.erase(groups.begin() + j);
    }
  }
}

}  // namespace

Group* next_group(Warp& warp, bool lockstep) {
  if (warp.groups.size() == 1) {
    warp.groups[0].yielded = false;
    return warp.groups[0].state == State::kReady ? warp.groups.data() : nullptr;
  }
  merge_ready(warp.groups);
  Group* best = nullptr;
  for (Group& group : warp.groups) {
    if (group.state != State::kReady && !(lockstep && group.state == State::kAsleep)) continue;
    if (best == nullptr ||
        (group.yielded == best->yielded ? earlier(group, *best) : best->yielded)) {
      best = &group;
    }
  }
  if (best == nullptr || best->state != State::kReady) return nullptr;
  if (best->yielded) {
    for (Group& group : warp.groups) group.yielded = false;
  }
  return best;
}

Stretch free_stretch(const Warp& warp, const Group& group) {
  Stretch stretch;
  for (const Group& other : warp.groups) {
    if (&other == &group || other.state != State::kReady || other.calls != group.calls) continue;
    if (other.pc > group.pc) {
      stretch.end = std::min(stretch.end, other.pc);
    } else {
      stretch.begin = std::max(stretch.begin, other.pc + 1);
    }
  }
  return stretch;
}

Group& ParkedLanes::release(Warp& warp, Group& group) {
  Group* running = &group;
  for (; !empty(); --top_) {
    const Parked parked = stack_[top_];
    const auto there = std::ranges::find_if(warp.groups, [&](const Group& other) {
      return other.pc == parked.pc && &other != running && other.state == State::kReady &&
             other.calls == running->calls;
    });
    if (there == warp.groups.end()) {
      running = &split_off(warp, *running, parked.lanes, parked.pc);
    } else {
      there->lanes |= parked.lanes;
      there->yielded = false;
    }
  }
  return *running;
}

Group& split_off(Warp& warp, Group& group, LaneMask lanes, u32 pc) {
  const std::size_t index = &group - warp.groups.data();
  group.lanes &= ~lanes;
  Group& other = warp.groups.emplace_back();
  other.pc = pc;
  other.lanes = lanes;
  if (!warp.groups[index].calls.empty()) other.calls = warp.groups[index].calls;
  return warp.groups[index];
}

}  // namespace gridlock::machine
