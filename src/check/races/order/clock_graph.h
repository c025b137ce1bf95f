// Vector clocks for millions of threads. An array for each thread would be quadratic in threads, so
// a vector clock is one node of a graph, and holds the entries of all the nodes that it reaches.
//
// A join costs one node. A release appends a node with one entry to the release sequence of the
// location that it writes, and an index finds a block's entries in a sequence at once, so a grid
// barrier stays linear in blocks. A question searches from the newest node back, no further than
// the first release that could answer it.
#pragma once

#include <array>
#include <vector>

#include "base/flat_map.h"
#include "isa/lanes.h"

namespace gridlock::check {

using isa::LaneMask;

// A node of the ClockGraph. It never changes, and later ones have higher numbers. 0 covers nothing.
using VectorClock = u32;

// Who made some accesses, and when by their block's clock. FastTrack writes it clock@thread.
struct Epoch {
  u32 block;
  u32 warp;
  LaneMask lanes;  // none if the warp acted as one, so that any of its lanes speaks for it
  u32 clock;
  bool initializes_barrier = false;
};

// A vector clock's entry for one block: which of its accesses come before one release.
struct ClockEntry {
  u32 block = 0;         // of the releasing threads
  u32 warp = 0;          // likewise
  LaneMask lanes = 0;    // likewise
  u32 lanes_before = 0;  // those lanes' own accesses count up to this clock: the release
  u32 warp_before = 0;   // their warp's, up to its last whole sync
  u32 block_before = 0;  // their block's, up to its last barrier
  // What came before the fence.sc of other threads of the block: see sc_fences.h.
  VectorClock sc_fences = 0;
  bool only_barrier_inits = false;  // as after fence.mbarrier_init

  bool covers(const Epoch& epoch) const {
    if (only_barrier_inits && !epoch.initializes_barrier) return false;
    if (epoch.clock < block_before) return true;
    return epoch.warp == warp && (epoch.clock < warp_before ||
                                  ((epoch.lanes & ~lanes) == 0 && epoch.clock < lanes_before));
  }
  bool operator==(const ClockEntry&) const = default;
};

class ClockGraph {
 public:
  explicit ClockGraph(u32 max_nodes = u32{1} << 27) : max_nodes_(max_nodes) { clear(); }
  void clear();

  VectorClock join(VectorClock a, VectorClock b);
  // Continues the release sequence that ends at `sequence`, or starts one if that is 0. The result
  // covers the sequence, the entry and `acquired`. `now` is the clock of the entry's block.
  VectorClock release(VectorClock sequence, const ClockEntry& entry, VectorClock acquired, u32 now);
  // Continues it with a node that adds nothing, for reaches() to look for.
  VectorClock mark(VectorClock sequence);

  // Whether the accesses of the epoch happen before whoever holds the clock.
  bool covers(VectorClock clock, const Epoch& epoch);
  // Whether the clock has acquired the mark, or a later node of its sequence.
  bool reaches(VectorClock clock, VectorClock mark);
  bool has_release_of(u32 block) const { return releases_.find(block) != nullptr; }

 private:
  struct Node {
    // The first node of its release sequence; 0 for a join.
    VectorClock sequence = 0;
    // The two edges. A join has its operands here. In a sequence, `acquired` is what the releasing
    // thread had acquired, and `earlier` skips back to the last node that has an `acquired`.
    VectorClock earlier = 0;
    VectorClock acquired = 0;
    // The node before it in the sequence with an entry of the same block.
    VectorClock same_block = 0;
    // The last search that reached it; and, in a first node, any node of the sequence.
    u32 visited = 0;
    u32 sequence_visited = 0;
    ClockEntry entry{};
  };
  // The first node that a block made at one value of its clock.
  struct Release {
    u32 clock;
    VectorClock node;
  };
  // An entry that a search found in a clock. The next question is usually much the same.
  struct Memo {
    VectorClock clock = 0;
    ClockEntry entry{};
  };

  VectorClock add(const Node& node);
  VectorClock append(VectorClock last, VectorClock acquired);
  VectorClock latest_of(VectorClock sequence, u32 block) const;
  const ClockEntry* find_in_sequence(VectorClock last, const Epoch& epoch,
                                     VectorClock oldest) const;
  Memo& memo(VectorClock clock, u32 block) { return memos_[(clock * 31 + block) % memos_.size()]; }
  template <class Found>
  bool search(VectorClock from, VectorClock oldest, Found found);

  u32 max_nodes_;
  std::vector<Node> nodes_;
  FlatMap<VectorClock> latest_;             // by sequence and block, but for a first node
  FlatMap<std::vector<Release>> releases_;  // by block, in the order of its clock
  std::array<Memo, 1024> memos_{};
  std::vector<VectorClock> open_;  // a heap of the nodes that the search has yet to look at
  u32 search_ = 0;                 // numbers the searches
};

}  // namespace gridlock::check
