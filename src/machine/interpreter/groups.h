// How a warp splits and rejoins. The ready group that is earliest in the program runs, and groups
// that meet become one.
#pragma once

#include <array>
#include <utility>

#include "machine/warp.h"

namespace gridlock::machine {

// The group to run now, or null. In lockstep a sleeping group holds up those after it; otherwise
// they run, and so do those that others have yielded to.
Group* next_group(Warp& warp, bool lockstep);

// The operations around a group's own at which no other one is ready to join it.
struct Stretch {
  u32 begin = 0;
  u32 end = Warp::kNowhere;
};
Stretch free_stretch(const Warp& warp, const Group& group);

// Lanes that have branched ahead of the running group. Most are soon joined again, so they become
// groups of the warp only when something else must see them.
class ParkedLanes {
 public:
  ParkedLanes() { stack_[0].pc = Warp::kNowhere; }

  bool empty() const { return top_ == 0; }
  u32 earliest() const { return stack_[top_].pc; }

  void park(u32 pc, LaneMask lanes) {
    u32 at = top_;
    while (stack_[at].pc < pc) --at;
    if (stack_[at].pc == pc) {
      stack_[at].lanes |= lanes;
      return;
    }
    Parked moved{pc, lanes};
    while (at++ < top_) std::swap(moved, stack_[at]);
    stack_[++top_] = moved;
  }

  // For a group that has come as far as the earliest: it joins them, or they run in its place.
  void catch_up(Group& group) {
    const Parked first = stack_[top_--];
    if (first.pc == group.pc) {
      group.lanes |= first.lanes;
      return;
    }
    park(group.pc, group.lanes);
    group.pc = first.pc;
    group.lanes = first.lanes;
  }

  // Gives them to the warp. Returns the group, which moved.
  Group& release(Warp& warp, Group& group);

 private:
  struct Parked {
    u32 pc;
    LaneMask lanes;
  };

  std::array<Parked, kWarpSize + 1> stack_;  // falling, from one that holds no lane
  u32 top_ = 0;
};

// Sends `lanes` of the group to `pc`, as a group of their own. Returns the group, which moved.
Group& split_off(Warp& warp, Group& group, LaneMask lanes, u32 pc);

}  // namespace gridlock::machine
