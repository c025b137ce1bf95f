#include "check/races/order/clock_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/unsupported.h"

namespace gridlock::check {
namespace {

u64 key_of(VectorClock sequence, u32 block) { return u64{sequence} << 32 | block; }

// How many numbers a thread takes at a time.
constexpr u32 kStretch = 64;
// A search walks back so far in a sequence before it uses the index.
constexpr u32 kNearby = 6;
// A search of so many nodes is long.
constexpr u32 kLongSearch = 64;
// A container has a few counters that all threads use.
constexpr u32 kMostLandmarks = 4;

enum class Visited : u8 { kFound, kLeadsOn, kDeadEnd };

}  // namespace

void ClockGraph::clear() {
  if (!is_in_team_ && next_ == 1) return;
  store_ = &own_;
  is_in_team_ = is_exchange_ = false;
  own_.pages.clear();
  own_.arena.clear();
  own_.releases.clear();
  own_.unused = next_ = end_ = 0;
  add({});
  indexes_.clear();
  by_block_.clear();
  landmarks_.clear();
  steps_without_landmark_ = 0;
  if (std::exchange(search_, 0) != 0) memos_ = {};
}

// No table may grow while other threads read it.
void ClockGraph::join_team(ClockGraph& first, u32 blocks) {
  is_in_team_ = true;
  store_ = &first.own_;
  if (&first != this) return;
  own_.pages.resize(max_nodes_ / kPageNodes + 1);
  for (u32 block = 0; block < blocks; ++block) own_.releases[block];
}

void ClockGraph::take_numbers() {
  next_ = store_->unused.fetch_add(kStretch, std::memory_order_relaxed);
  end_ = next_ + kStretch;
  if (next_ > max_nodes_) return;
  if (store_->pages.size() == next_ / kPageNodes) store_->pages.push_back(nullptr);
  const std::atomic_ref page(store_->pages[next_ / kPageNodes]);
  if (page.load(std::memory_order_acquire) != nullptr) return;
  const std::lock_guard lock(store_->mutex);
  if (page == nullptr)
    page = reinterpret_cast<Node*>(store_->arena.take(kPageNodes * sizeof(Node)));
}

inline VectorClock ClockGraph::next_number() {
  if (next_ == end_) take_numbers();
  if (next_ > max_nodes_) {
    throw Unsupported(
        fmt::format("a launch passes the limit of {} releases and acquires", max_nodes_));
  }
  return next_;
}

inline VectorClock ClockGraph::add(const Node& made) {
  const_cast<Node&>(node(next_number())) = made;
  return next_++;
}

VectorClock ClockGraph::join_nodes(VectorClock older, VectorClock newer) {
  const Node& latest = node(newer);
  // A later node of a release sequence covers all that an earlier one does.
  const VectorClock sequence = node(older).sequence;
  const auto includes = [&](VectorClock clock) {
    return clock == older || (clock > older && sequence != 0 && node(clock).sequence == sequence);
  };
  if (includes(newer) || includes(latest.earlier) || includes(latest.acquired)) return newer;
  return add({.earlier = older, .acquired = newer});
}

VectorClock ClockGraph::append(VectorClock last, VectorClock acquired, const ClockEntry& entry) {
  if (last == 0) return add({next_number(), 0, 0, acquired, entry});
  const Node& before = node(last);
  const VectorClock earlier = before.acquired != 0 ? last : before.earlier;
  // An edge to what the sequence holds already would only slow searches down.
  const bool is_held = acquired == 0 || node(acquired).sequence == before.sequence ||
                       node(earlier).acquired == acquired;
  return add({before.sequence, last, earlier, is_held ? 0 : acquired, entry});
}

void ClockGraph::announce_release(u32 block, u32 now) {
  std::vector<Release>& releases =
      is_in_team_ ? *store_->releases.find(block) : own_.releases[block];
  if (releases.empty() || releases.back().clock != now) releases.push_back({now, next_number()});
}

bool ClockGraph::has_release_of(u32 block) const {
  const std::vector<Release>* const releases = store_->releases.find(block);
  return releases != nullptr && !releases->empty();
}

VectorClock ClockGraph::release(VectorClock sequence, const ClockEntry& entry, VectorClock acquired,
                                u32 now) {
  // A thread that spins with an atomic releases the same entry again and again.
  if (sequence != 0 && node(sequence).entry == entry) return sequence;
  if (!is_exchange_) announce_release(entry.block, now);
  return append(sequence, join(acquired, entry.sc_fences), entry);
}

void ClockGraph::index_up_to(VectorClock last) {
  const VectorClock sequence = node(last).sequence;
  Index& index = indexes_[sequence];
  if (last <= index.last) return;
  std::vector<VectorClock> nodes;
  for (VectorClock at = last; at > index.last; at = node(at).previous) nodes.push_back(at);
  index.last = last;
  index.length += nodes.size();
  for (; !nodes.empty(); nodes.pop_back())
    by_block_[key_of(sequence, node(nodes.back()).entry.block)].push_back(nodes.back());
}

inline const ClockEntry* ClockGraph::find_in_node(VectorClock at, const Epoch& epoch,
                                                  VectorClock oldest) {
  const ClockEntry& entry = node(at).entry;
  if (entry.block != epoch.block) return nullptr;
  if (entry.covers(epoch)) return &entry;
  // The search would get there too, but only after the releases of all later blocks.
  const bool has_fences = entry.sc_fences >= oldest && node(entry.sc_fences).sequence != 0;
  return has_fences ? find_in_sequence(entry.sc_fences, epoch, oldest) : nullptr;
}

// An entry that covers the epoch, among the nodes of one sequence from `oldest` to `last`.
const ClockEntry* ClockGraph::find_in_sequence(VectorClock last, const Epoch& epoch,
                                               VectorClock oldest) {
  VectorClock at = last;
  for (u32 step = 0; step < kNearby; ++step) {
    if (const ClockEntry* const entry = find_in_node(at, epoch, oldest)) return entry;
    at = node(at).previous;
    if (at < oldest) return nullptr;
  }
  index_up_to(at);
  const u64 key = key_of(node(last).sequence, epoch.block);
  const std::vector<VectorClock>* nodes = by_block_.find(key);
  if (nodes == nullptr) return nullptr;
  // The block's first releases after the accesses are the likeliest.
  for (auto i = static_cast<std::size_t>(std::ranges::lower_bound(*nodes, oldest) - nodes->begin());
       i < nodes->size() && (*nodes)[i] <= at; ++i) {
    const bool may_index = node((*nodes)[i]).entry.sc_fences != 0;
    if (const ClockEntry* const entry = find_in_node((*nodes)[i], epoch, oldest)) return entry;
    if (may_index) nodes = by_block_.find(key);
  }
  return nullptr;
}

// Newest first, so that a node which is reached in several ways comes up that often in a row.
template <class Found>
bool ClockGraph::search(VectorClock from, VectorClock other, VectorClock oldest, Found found) {
  ++search_;
  open_.clear();
  const auto open = [&](VectorClock next) {
    if (next < oldest) return;
    open_.push_back(next);
    std::ranges::push_heap(open_);
  };
  open(from);
  open(other);
  for (VectorClock last = 0; !open_.empty();) {
    std::ranges::pop_heap(open_);
    const VectorClock at = open_.back();
    open_.pop_back();
    if (std::exchange(last, at) == at) continue;
    const Visited visited = found(at);
    if (visited == Visited::kFound) return true;
    if (visited == Visited::kDeadEnd) continue;
    open(node(at).earlier);
    open(node(at).acquired);
  }
  return false;
}

void ClockGraph::extend(Landmark& landmark, VectorClock last) {
  std::vector<VectorClock> added, open;
  for (VectorClock at = last; at > landmark.last(); at = node(at).previous) added.push_back(at);
  for (; !added.empty(); added.pop_back()) {
    for (open.assign(1, added.back()); !open.empty();) {
      const VectorClock at = open.back();
      open.pop_back();
      const Node& reached = node(at);
      if (at == 0 || !landmark.add(added.back(), at, reached.entry)) continue;
      open.push_back(reached.sequence != 0 ? reached.previous : reached.earlier);
      open.push_back(reached.acquired);
    }
  }
}

// Making one takes a step for each node, so it waits until searches have taken as many.
void ClockGraph::choose_landmark(VectorClock sequence, u32 steps) {
  steps_without_landmark_ += steps;
  if (sequence == 0 || steps_without_landmark_ < next_) return;
  if (landmarks_.size() == kMostLandmarks) landmarks_.erase(landmarks_.begin());
  landmarks_.emplace_back(sequence);
  steps_without_landmark_ = 0;
}

bool ClockGraph::covers(VectorClock clock, const Epoch& epoch, VectorClock other) {
  if (clock == 0) std::swap(clock, other);
  if (clock == 0) return false;
  const auto remembered = [&](VectorClock at) {
    const Memo& known = memo(at, epoch.block);
    const bool applies = known.clock == at && known.entry.block == epoch.block;
    return applies && known.entry.covers(epoch) ? &known.entry : nullptr;
  };
  if (remembered(clock) != nullptr || (other != 0 && remembered(other) != nullptr)) return true;
  // Mostly it is the last release that was acquired, which may be either side of a join.
  const auto holds = [&](const Node& one) {
    return one.entry.block == epoch.block && one.entry.covers(epoch);
  };
  const Node& top = node(clock);
  if (top.sequence != 0 ? holds(top) : holds(node(top.acquired)) || holds(node(top.earlier)))
    return true;
  // Only a release that the block made after the accesses can cover them.
  const std::vector<Release>* const releases = store_->releases.find(epoch.block);
  if (releases == nullptr || releases->empty() || releases->back().clock <= epoch.clock)
    return false;
  const VectorClock oldest =
      std::ranges::upper_bound(*releases, epoch.clock, {}, &Release::clock)->node;
  // For each landmark, its node that has answered for all that it reaches.
  std::array<VectorClock, kMostLandmarks> answered{};
  VectorClock longest = 0;
  u32 length = 0, steps = 0;
  const bool found = search(clock, other, oldest, [&](VectorClock at) {
    const VectorClock sequence = node(at).sequence;
    for (std::size_t i = 0; i < landmarks_.size() && !epoch.initializes_barrier; ++i) {
      Landmark& landmark = landmarks_[i];
      if (landmark.reaches(answered[i], at)) return Visited::kDeadEnd;
      if (sequence != landmark.sequence()) continue;
      extend(landmark, answered[i] = at);
      return landmark.covers(at, epoch) ? Visited::kFound : Visited::kDeadEnd;
    }
    ++steps;
    const ClockEntry* entry = remembered(at);
    if (entry == nullptr && sequence != 0) {
      if (Index* const index = indexes_.find(sequence)) {
        // A later node of the sequence has answered for this one.
        if (std::exchange(index->search, search_) == search_) return Visited::kLeadsOn;
        if (index->length > length) std::tie(longest, length) = std::pair(sequence, index->length);
      }
      entry = find_in_sequence(at, epoch, oldest);
    }
    if (entry == nullptr) return Visited::kLeadsOn;
    const VectorClock holder = other == 0 ? clock : at;
    memo(holder, epoch.block) = {holder, *entry};
    return Visited::kFound;
  });
  if (steps >= kLongSearch && !epoch.initializes_barrier) choose_landmark(longest, steps);
  return found;
}

bool ClockGraph::reaches(VectorClock clock, VectorClock mark) {
  const VectorClock sequence = node(mark).sequence;
  return search(clock, 0, mark, [&](VectorClock at) {
    return node(at).sequence == sequence ? Visited::kFound : Visited::kLeadsOn;
  });
}

}  // namespace gridlock::check
