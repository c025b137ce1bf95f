// What threads have learnt of each other's accesses, through releases and acquires.
//
// A vector clock for each thread would be quadratic in threads. Here all that a thread knows is one
// node of a graph, so joining costs one node. A release appends a fact to the chain of the location
// that it writes, and an index finds a block's facts in a chain at once: a grid barrier stays
// linear in blocks. A question searches from the newest node back, no further than the first
// release that could answer it.
#pragma once

#include <array>
#include <vector>

#include "base/flat_map.h"
#include "isa/lanes.h"

namespace gridlock::check {

using isa::LaneMask;

// Who made some accesses, and when by their block's clock.
struct Stamp {
  u32 block;
  u32 warp;
  LaneMask lanes;
  u32 clock;
};

// The accesses of one block that come before a release.
struct Fact {
  u32 block = 0;
  u32 warp = 0;
  LaneMask lanes = 0;
  u32 lanes_before = 0;  // those of the lanes, before this time
  u32 warp_before = 0;
  u32 block_before = 0;
  u32 relayed = 0;  // a node whose knowledge other threads of the block handed on

  bool covers(const Stamp& stamp) const {
    if (stamp.clock < block_before) return true;
    return stamp.warp == warp && (stamp.clock < warp_before ||
                                  ((stamp.lanes & ~lanes) == 0 && stamp.clock < lanes_before));
  }
  bool operator==(const Fact&) const = default;
};

class Knowledge {
 public:
  using Node = u32;  // 0 knows nothing

  explicit Knowledge(Node max_nodes = Node{1} << 27) : max_nodes_(max_nodes) { clear(); }
  void clear();

  Node join(Node a, Node b);
  // The next version of the chain that ends at `tip`, or of a new one. It knows the fact, and all
  // that `known` does. `now` is the clock of the fact's block.
  Node publish(Node tip, const Fact& fact, Node known, u32 now);
  // A next version that adds nothing, for reaches().
  Node mark(Node tip);

  bool covers(Node from, const Stamp& stamp);
  bool reaches(Node from, Node version);
  bool has_facts_of(u32 block) const { return releases_.find(block) != nullptr; }

 private:
  struct Entry {
    Node chain = 0;    // its first node; 0 for a join
    Node earlier = 0;  // in a chain, the latest one before it with an import
    Node import = 0;
    Node same_block = 0;  // the one before it in the chain with a fact of that block
    u32 visited = 0;
    u32 chain_visited = 0;
    Fact fact{};
  };
  struct Release {
    u32 clock;
    Node node;
  };
  struct Memo {
    Node from = 0;
    Fact fact{};
  };

  Node add(const Entry& entry);
  Node append(Node tip, Node import);
  Node latest_of(Node chain, u32 block) const;
  const Fact* find_in_chain(Node node, const Stamp& stamp, Node oldest) const;
  Memo& memo(Node from, u32 block) { return memos_[(from * 31 + block) % memos_.size()]; }
  template <class Found>
  bool search(Node from, Node oldest, Found found);

  Node max_nodes_;
  std::vector<Entry> nodes_;
  FlatMap<Node> latest_;                    // by chain and block, but for a chain's first node
  FlatMap<std::vector<Release>> releases_;  // by block
  std::array<Memo, 1024> memos_{};
  std::vector<Node> open_;
  u32 search_ = 0;
};

}  // namespace gridlock::check
