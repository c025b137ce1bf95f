// Vector clocks for millions of threads. An array for each thread would be quadratic in threads, so
// a vector clock is one node of a graph, and holds the entries of all the nodes that it reaches.
//
// A join costs one node. A release appends a node with one entry to the release sequence of the
// location that it writes. A question searches from the newest node back, no further than the first
// release that could answer it. A long sequence gets an index by block once it is searched, so a
// grid barrier stays linear in blocks. Where searches grow long, a sequence becomes a landmark.
//
// In rounds, the threads of the host share the nodes. Each has a ClockGraph, which adds nodes in
// stretches of numbers of its own, and keeps its own indexes.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include "base/arena.h"
#include "base/flat_map.h"
#include "base/prefetch.h"
#include "check/races/order/landmark.h"

namespace gridlock::check {

class ClockGraph {
 public:
  explicit ClockGraph(u32 max_nodes = u32{1} << 27) : max_nodes_(max_nodes) { clear(); }
  ClockGraph(const ClockGraph&) = delete;
  void clear();

  // From now on it uses the nodes of `first`, which joins first, for a run of so many blocks.
  void join_team(ClockGraph& first, u32 blocks);
  // Nodes from now on are later than all that the team has made. In an exchange, each release must
  // have been announced.
  void begin_half_round(bool is_exchange) {
    end_ = next_;
    is_exchange_ = is_exchange;
  }
  // The block may release what came before `now`, its clock. Only its own thread may say so.
  void announce_release(u32 block, u32 now);

  VectorClock join(VectorClock a, VectorClock b) {
    return a == b || a == 0 || b == 0 ? a | b : join_nodes(std::min(a, b), std::max(a, b));
  }
  // Continues the release sequence that ends at `sequence`, or starts one if that is 0. The result
  // covers the sequence, the entry and `acquired`. `now` is the clock of the entry's block.
  VectorClock release(VectorClock sequence, const ClockEntry& entry, VectorClock acquired, u32 now);
  // Continues it with a node that adds nothing, for reaches() to look for.
  VectorClock mark(VectorClock sequence) { return append(sequence, 0, {}); }

  // Whether the accesses of the epoch happen before whoever holds the clock, or the other.
  bool covers(VectorClock clock, const Epoch& epoch, VectorClock other = 0);
  // Whether the clock has acquired the mark, or a later node of its sequence.
  bool reaches(VectorClock clock, VectorClock mark);
  bool has_release_of(u32 block) const;
  void prefetch_node(VectorClock clock) const { prefetch(&node(clock)); }

 private:
  static constexpr u32 kPageNodes = 512;

  struct Node {
    // The first node of its release sequence; 0 for a join.
    VectorClock sequence = 0;
    VectorClock previous = 0;  // in the sequence
    // The two edges. A join has its operands here. In a sequence, `acquired` is what the releasing
    // thread had acquired, and `earlier` skips back to the last node that has an `acquired`.
    VectorClock earlier = 0;
    VectorClock acquired = 0;
    ClockEntry entry{};
  };
  // No node below this has an entry that a block made at this value of its clock, or later.
  struct Release {
    u32 clock;
    VectorClock node;
  };
  // What a team shares.
  struct Store {
    alignas(64) std::vector<Node*> pages;
    FlatMap<std::vector<Release>> releases;           // by block, in the order of its clock
    alignas(64) std::atomic<VectorClock> unused = 0;  // no thread has taken numbers from here on
    std::mutex mutex;                                 // for new pages
    Arena arena;
  };
  // An entry that a search found in a clock. The next question is usually much the same.
  struct Memo {
    VectorClock clock = 0;
    ClockEntry entry{};
  };

  const Node& node(VectorClock clock) const {
    return store_->pages[clock / kPageNodes][clock % kPageNodes];
  }
  VectorClock join_nodes(VectorClock older, VectorClock newer);
  void take_numbers();
  VectorClock next_number();
  VectorClock add(const Node& node);
  VectorClock append(VectorClock last, VectorClock acquired, const ClockEntry& entry);
  const ClockEntry* find_in_node(VectorClock at, const Epoch& epoch, VectorClock oldest);
  const ClockEntry* find_in_sequence(VectorClock last, const Epoch& epoch, VectorClock oldest);
  void index_up_to(VectorClock last);
  void extend(Landmark& landmark, VectorClock last);
  void choose_landmark(VectorClock sequence, u32 steps);
  Memo& memo(VectorClock clock, u32 block) { return memos_[(clock * 31 + block) % memos_.size()]; }
  template <class Found>
  bool search(VectorClock from, VectorClock other, VectorClock oldest, Found found);

  u32 max_nodes_;
  Store own_;
  Store* store_ = nullptr;
  bool is_in_team_ = false;
  bool is_exchange_ = false;
  VectorClock next_ = 0;  // its own numbers
  VectorClock end_ = 0;

  struct Index {
    VectorClock last = 0;
    u32 length = 0;
    u64 search = 0;  // the last that looked through the sequence
  };
  FlatMap<Index> indexes_;                      // by sequence
  FlatMap<std::vector<VectorClock>> by_block_;  // by sequence and block: its nodes, rising
  std::vector<Landmark> landmarks_;             // the oldest first
  u64 steps_without_landmark_ = 0;              // in long searches, since the last was chosen
  std::array<Memo, 1024> memos_{};
  std::vector<VectorClock> open_;  // a heap of the nodes that the search has yet to look at
  u64 search_ = 0;                 // numbers the searches
};

}  // namespace gridlock::check
