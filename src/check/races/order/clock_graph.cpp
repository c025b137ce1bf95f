#include "check/races/order/clock_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/unsupported.h"

namespace gridlock::check {
namespace {

u64 key_of(VectorClock sequence, u32 block) { return u64{sequence} << 32 | block; }

}  // namespace

void ClockGraph::clear() {
  if (nodes_.size() == 1) return;
  nodes_.assign(1, {});
  latest_.clear();
  releases_.clear();
  if (std::exchange(search_, 0) != 0) memos_ = {};
}

VectorClock ClockGraph::join(VectorClock a, VectorClock b) {
  const auto [older, newer] = std::minmax(a, b);
  const Node& node = nodes_[newer];
  // A later node of a release sequence covers all that an earlier one does.
  const auto includes = [&](VectorClock clock, VectorClock other) {
    return clock == other || (clock > other && nodes_[other].sequence != 0 &&
                              nodes_[clock].sequence == nodes_[other].sequence);
  };
  if (older == 0 || includes(newer, older) || includes(node.earlier, older) ||
      includes(node.acquired, older)) {
    return newer;
  }
  return add({.earlier = older, .acquired = newer});
}

VectorClock ClockGraph::add(const Node& node) {
  if (nodes_.size() > max_nodes_) {
    throw Unsupported(
        fmt::format("a launch passes the limit of {} releases and acquires", max_nodes_));
  }
  nodes_.push_back(node);
  return nodes_.size() - 1;
}

VectorClock ClockGraph::append(VectorClock last, VectorClock acquired) {
  const Node& before = nodes_[last];
  Node node{.sequence = last != 0 ? before.sequence : static_cast<VectorClock>(nodes_.size()),
            .earlier = before.acquired != 0 ? last : before.earlier};
  // An edge to what the sequence holds already would only slow searches down.
  if (nodes_[acquired].sequence != node.sequence && nodes_[node.earlier].acquired != acquired) {
    node.acquired = acquired;
  }
  return add(node);
}

VectorClock ClockGraph::mark(VectorClock sequence) { return append(sequence, 0); }

// Most sequences never get a second node, so the first is left out of the index.
VectorClock ClockGraph::latest_of(VectorClock sequence, u32 block) const {
  if (const VectorClock* const latest = latest_.find(key_of(sequence, block))) return *latest;
  return nodes_[sequence].entry.block == block ? sequence : 0;
}

VectorClock ClockGraph::release(VectorClock sequence, const ClockEntry& entry, VectorClock acquired,
                                u32 now) {
  const VectorClock latest = sequence != 0 ? latest_of(nodes_[sequence].sequence, entry.block) : 0;
  // A thread that spins with an atomic releases the same entry again and again.
  if (latest != 0 && nodes_[latest].entry == entry) return sequence;
  const VectorClock node = append(sequence, join(acquired, entry.sc_fences));
  nodes_[node].entry = entry;
  nodes_[node].same_block = latest;
  if (sequence != 0) latest_[key_of(nodes_[node].sequence, entry.block)] = node;
  std::vector<Release>& releases = releases_[entry.block];
  if (releases.empty() || releases.back().clock != now) releases.push_back({now, node});
  return node;
}

// An entry that covers the epoch, among the nodes of one sequence from `oldest` to `last`.
const ClockEntry* ClockGraph::find_in_sequence(VectorClock last, const Epoch& epoch,
                                               VectorClock oldest) const {
  const Node& node = nodes_[last];
  if (node.entry.block == epoch.block && node.entry.covers(epoch)) return &node.entry;
  const VectorClock latest = node.sequence == last ? 0 : latest_of(node.sequence, epoch.block);
  for (VectorClock at = latest; at >= oldest; at = nodes_[at].same_block) {
    if (at > last) continue;
    const ClockEntry& entry = nodes_[at].entry;
    if (entry.covers(epoch)) return &entry;
    // The search would get there too, but only after the releases of all later blocks.
    if (entry.sc_fences < oldest || nodes_[entry.sc_fences].sequence == 0) continue;
    if (const auto* const fenced = find_in_sequence(entry.sc_fences, epoch, oldest)) return fenced;
  }
  return nullptr;
}

// Newest first. found(node, newest) is told whether no later node of its sequence was reached.
template <class Found>
bool ClockGraph::search(VectorClock from, VectorClock oldest, Found found) {
  ++search_;
  open_.assign(1, from);
  while (!open_.empty()) {
    std::ranges::pop_heap(open_);
    const VectorClock at = open_.back();
    open_.pop_back();
    const Node& node = nodes_[at];
    const bool newest = node.sequence != 0 &&
                        std::exchange(nodes_[node.sequence].sequence_visited, search_) != search_;
    if (found(at, newest)) return true;
    for (const VectorClock next : {node.earlier, node.acquired}) {
      if (next < oldest || std::exchange(nodes_[next].visited, search_) == search_) continue;
      open_.push_back(next);
      std::ranges::push_heap(open_);
    }
  }
  return false;
}

bool ClockGraph::covers(VectorClock clock, const Epoch& epoch) {
  if (clock == 0) return false;
  const auto remembered = [&](VectorClock node) {
    const Memo& known = memo(node, epoch.block);
    const bool applies = known.clock == node && known.entry.block == epoch.block;
    return applies && known.entry.covers(epoch) ? &known.entry : nullptr;
  };
  if (remembered(clock) != nullptr) return true;
  // Only a release that the block made after the accesses can cover them.
  const std::vector<Release>* const releases = releases_.find(epoch.block);
  if (releases == nullptr || releases->back().clock <= epoch.clock) return false;
  const VectorClock oldest =
      std::ranges::upper_bound(*releases, epoch.clock, {}, &Release::clock)->node;
  return clock >= oldest && search(clock, oldest, [&](VectorClock node, bool newest) {
           const ClockEntry* entry = remembered(node);
           if (entry == nullptr && newest) entry = find_in_sequence(node, epoch, oldest);
           if (entry != nullptr) memo(clock, epoch.block) = {clock, *entry};
           return entry != nullptr;
         });
}

bool ClockGraph::reaches(VectorClock clock, VectorClock mark) {
  const VectorClock sequence = nodes_[mark].sequence;
  return clock >= mark && search(clock, mark, [&](VectorClock node, bool) {
           return nodes_[node].sequence == sequence;
         });
}

}  // namespace gridlock::check
