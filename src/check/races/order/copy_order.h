// When an asynchronous access is over, be it of a copy or of a wgmma. It is recorded with the epoch
// at which it was issued, but what must happen before a later access is its completion: a wait for
// its group or its event, or the end of the mbarrier's phase that it was attached to.
#pragma once

#include <unordered_map>
#include <vector>

#include "check/races/order/clocks.h"

namespace gridlock::check {

// Blocks share it: another block may ask about a copy after the one that issued it has ended.
class CopyOrder {
 public:
  void clear() {
    if (!copies_.empty()) copies_.clear();
  }
  void forget(const machine::Block& block);

  void commit(Clocks& clocks, const Actor& actor, Async kind);
  void await(const Clocks& clocks, const Actor& actor, Async kind, u32 left_in_flight);
  void give_event(Clocks& clocks, const Actor& actor, u64 event);
  void await_event(const Clocks& clocks, const Actor& actor, u64 event);
  void attach(Clocks& clocks, const Actor& actor, Async kind,
              std::span<const machine::BarrierId> barriers);
  void start_product(Clocks& clocks, const Actor& first_warp);

  // Whether the end of the site's accesses, issued at `epoch`, happens before the lane. `owner` has
  // the shared memory in question, or is null.
  bool ended_before(Clocks& clocks, const Epoch& epoch, const isa::Site& site,
                    const machine::Block* owner, const WarpView& view, u32 lane) const;
  // Likewise for the first wgmma that the warp joined after `epoch`.
  bool next_product_ended_before(Clocks& clocks, const Epoch& epoch, const WarpView& view,
                                 u32 lane) const;

 private:
  static constexpr u32 kAnyBlock = ~u32{0};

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
    u32 owner =
        kAnyBlock;  // of the memory that it is for, as each block of a multicast has its own
  };

  // Of one warp.
  struct Copies {
    std::vector<Completion> completions;  // in the order of `at`
    // By their kind: those in flight, oldest first.
    std::array<std::vector<Group>, static_cast<std::size_t>(Async::kProduct) + 1> groups;
    std::vector<u32> products;   // of a warpgroup's first warp: when each started
    isa::Plane last_event{};     // by lane: when it last gave copies an event
    isa::Plane bulk_attached{};  // by lane: when its last bulk copy was attached

    std::vector<Group>& groups_of(Async kind) { return groups[static_cast<std::size_t>(kind)]; }
  };

  Copies& copies_of(const Actor& actor);
  bool completed_before(Clocks& clocks, const Epoch& epoch, Async kind, u32 owner,
                        const WarpView& view, u32 lane) const;
  bool product_ended_before(Clocks& clocks, const Epoch& epoch, const WarpView& view,
                            u32 lane) const;

  std::unordered_map<u64, Copies> copies_;  // by block and warp
};

}  // namespace gridlock::check
