// All that one release sequence covers, at each of its nodes, as a plain vector clock with a
// history.
//
// Where every thread fences around a common counter, each clock reaches most of the graph, and a
// search would have to walk it all. But it soon meets that counter's sequence. The landmark then
// answers for everything behind that node, and the search has only the rest to look at.
#pragma once

#include <vector>

#include "base/flat_map.h"
#include "check/races/order/epoch.h"

namespace gridlock::check {

class Landmark {
 public:
  explicit Landmark(VectorClock sequence) : sequence_(sequence) {}

  VectorClock sequence() const { return sequence_; }
  VectorClock last() const { return last_; }  // that has been added

  // The sequence's node `from` reaches `node`. False if it, or an earlier one, was known to. `from`
  // never falls.
  bool add(VectorClock from, VectorClock node, const ClockEntry& entry);

  bool reaches(VectorClock from, VectorClock node) const {
    return node < reached_from_.size() && reached_from_[node] - 1 < from;
  }
  // Not for the initialization of a barrier.
  bool covers(VectorClock from, const Epoch& epoch) const;

 private:
  // From this node on, the accesses before this clock are covered.
  struct Step {
    VectorClock from;
    u32 before;
  };

  void raise(u64 key, VectorClock from, u32 before);
  bool covers(u64 key, VectorClock from, u32 clock) const;

  VectorClock sequence_;
  VectorClock last_ = 0;
  std::vector<VectorClock> reached_from_;  // by node; 0 if it is not
  FlatMap<std::vector<Step>> steps_;       // by block, warp or thread
};

}  // namespace gridlock::check
