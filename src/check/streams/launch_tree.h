// Races among a launch and all that its kernels launch in turn.
//
// The rule, from "CUDA Dynamic Parallelism" in the programming guide: a child follows what happened
// before the call that launched it, and nothing else of its parent. Children of one launch are
// ordered by streams and events. Work ends only with its descendants, and a tail launch starts
// after that.
//
// What it can miss. A large parent is judged by samples of its accesses. Two launches count as
// ordered if one released through a word from which the other may acquire.
#pragma once

#include <map>
#include <set>

#include "check/streams/ordered_operation.h"

namespace gridlock::check {

class LaunchTree {
 public:
  // Where work stands among that of its parent. A tail launch takes the place of its launcher.
  struct Place {
    u64 stream = 0;
    u64 number = 0;  // unique in the tree, and rising along a stream
    memory::Address flag = 0;
    std::shared_ptr<const StreamClock> awaited{};  // through events; may be null
  };
  struct Node {
    StreamOperation operation;
    const memory::Footprint* footprint;
    const Node* parent = nullptr;
    Place place{};
    u32 depth = 0;
  };

  explicit LaunchTree(ConflictSink& sink) : sink_(sink) {}

  // It has just run, and must outlive the tree. Its ancestors have been added.
  void add(const Node& node);

 private:
  struct Entry {
    const Node* node;
    const memory::Touch* touch;
    std::vector<std::byte> written;  // of a short write
  };
  // Ranges of about one length, so that a search knows how far back to look.
  struct Shelf {
    const memory::Allocation* allocation;
    bool writes;
    bool strong;
    u32 length_bits;
    auto operator<=>(const Shelf&) const = default;
  };
  using Entries = std::map<std::pair<u64, u64>, std::vector<Entry>>;

  void compare(const Node& node, const memory::Touch& touch, memory::Range range);
  void judge(const Entry& entry, memory::Range held, const Node& node, const memory::Touch& touch,
             memory::Range range);
  void remember(const Node& node, const memory::Touch& touch, memory::Range range);

  ConflictSink& sink_;
  std::map<Shelf, Entries> shelves_;
  std::set<std::tuple<std::string, u32, std::string, u32>> reported_;  // pairs of lines
};

}  // namespace gridlock::check
