// Proxy fences. A bulk copy or a wgmma follows a plain write only if a fence for its proxy and its
// memory lies on the way: the write happens before the fence, and the fence before the access. A
// tensor map needs two in a row, a release and an acquire of that map.
#pragma once

#include <unordered_map>
#include <vector>

#include "check/races/order/clocks.h"

namespace gridlock::check {

// Blocks share it, as they do CopyOrder.
class ProxyOrder {
 public:
  // What one thread is about to do.
  struct Access {
    isa::Proxy proxy;
    bool in_shared;
    u64 address;
    const WarpView& view;
    u32 lane;
  };

  void clear() {
    if (!fences_.empty()) fences_.clear();
  }
  void forget(const machine::Block& block) {
    if (!fences_.empty()) fences_.erase(block.id);
  }

  // `acquired_map` is 0 for any other fence.
  void fence(Clocks& clocks, const Actor& actor, u64 acquired_map);
  bool is_fenced(Clocks& clocks, const Epoch& write, const Access& access) const;

 private:
  struct Fence {
    const isa::Site* site;
    u64 acquired_map;
    ClockEntry own;  // what comes before it, with `acquired`
    VectorClock acquired;

    // Its lanes run it as one.
    Epoch epoch() const { return {own.block, own.warp, 0, own.lanes_before}; }
    bool follows(Clocks& clocks, const Epoch& other) const {
      return (own.block == other.block && own.covers(other)) ||
             clocks.common.graph.covers(acquired, other);
    }
  };

  // Whether the test holds for one that follows the write. Those of the writer's and the reader's
  // blocks go first.
  template <class Test>
  bool any_after(Clocks& clocks, const Epoch& write, u32 reading_block, Test test) const;

  std::unordered_map<u32, std::vector<Fence>> fences_;  // by block, in the order of its clock
};

}  // namespace gridlock::check
