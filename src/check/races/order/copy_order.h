// When an asynchronous copy is over. It is recorded with the epoch at which it was issued, but what
// must happen before a later access is its completion: a wait for its group or its event, or the
// end of the mbarrier's phase that it was attached to.
#pragma once

#include <unordered_map>
#include <vector>

#include "check/races/order/clocks.h"

namespace gridlock::check {

// Blocks share it: another block may ask about a copy after the one that issued it has ended.
class CopyOrder {
 public:
  void clear() { copies_.clear(); }
  void end_block(const Clocks& clocks, const machine::Block& block);

  void commit(Clocks& clocks, const Actor& actor, Async kind);
  void await(const Clocks& clocks, const Actor& actor, Async kind, u32 left_in_flight);
  void give_event(Clocks& clocks, const Actor& actor, u64 event);
  void await_event(const Clocks& clocks, const Actor& actor, u64 event);
  void attach(Clocks& clocks, const Actor& actor, Async kind, const machine::BarrierId& barrier);

  // Whether the end of a copy that was issued at `epoch` happens before the lane.
  bool ended_before(Clocks& clocks, const Epoch& epoch, Async kind, const WarpView& view,
                    u32 lane) const;

 private:
  // The copies that some lanes issued before a commit, and after the one before it.
  struct Group {
    LaneMask lanes;  // those that have yet to wait for it
    u32 committed;   // the block's clock
    u32 from = 0;    // with an event: the clock of the commit before it
    u64 event = 0;
  };

  // The copies of one kind that some lanes issued at a clock in [from, before) are over.
  struct Completion {
    LaneMask lanes;
    Async kind;
    u32 from;
    u32 before;
    // The clock of the wait for their group, or at which they were attached to an mbarrier.
    u32 at;
    // In the second case, a mark among the arrivals: they are over for whoever acquires it. Else 0.
    VectorClock mark;
  };

  // Of one warp.
  struct Copies {
    std::vector<Completion> completions;  // in the order of `at`
    std::vector<Group> groups;            // in flight, oldest first
    std::vector<Group> bulk_groups;       // likewise
    isa::Plane last_event{};              // by lane: when it last gave copies an event
    isa::Plane bulk_attached{};           // by lane: when its last bulk copy was attached

    std::vector<Group>& groups_of(Async kind) {
      return kind == Async::kGroup ? groups : bulk_groups;
    }
  };

  Copies& copies_of(const Actor& actor);

  std::unordered_map<u64, Copies> copies_;  // by block and warp
};

}  // namespace gridlock::check
