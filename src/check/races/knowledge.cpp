#include "check/races/knowledge.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/unsupported.h"

namespace gridlock::check {
namespace {

u64 key_of(u32 chain, u32 block) { return u64{chain} << 32 | block; }

}  // namespace

void Knowledge::clear() {
  if (nodes_.size() == 1) return;
  nodes_.assign(1, {});
  latest_.clear();
  releases_.clear();
  if (std::exchange(search_, 0) != 0) memos_ = {};
}

Knowledge::Node Knowledge::join(Node a, Node b) {
  const auto [older, newer] = std::minmax(a, b);
  const Entry& entry = nodes_[newer];
  const auto implies = [&](Node known, Node other) {
    return known == other || (known > other && nodes_[other].chain != 0 &&
                              nodes_[known].chain == nodes_[other].chain);
  };
  if (older == 0 || implies(newer, older) || implies(entry.earlier, older) ||
      implies(entry.import, older)) {
    return newer;
  }
  return add({.earlier = older, .import = newer});
}

Knowledge::Node Knowledge::add(const Entry& entry) {
  if (nodes_.size() > max_nodes_) {
    throw Unsupported(
        fmt::format("a launch passes the limit of {} releases and acquires", max_nodes_));
  }
  nodes_.push_back(entry);
  return nodes_.size() - 1;
}

Knowledge::Node Knowledge::append(Node tip, Node import) {
  const auto node = static_cast<Node>(nodes_.size());
  const Entry& before = nodes_[tip];
  Entry entry{.chain = tip != 0 ? before.chain : node,
              .earlier = before.import != 0 ? tip : before.earlier};
  if (nodes_[import].chain != entry.chain && nodes_[entry.earlier].import != import) {
    entry.import = import;
  }
  return add(entry);
}

Knowledge::Node Knowledge::mark(Node tip) { return append(tip, 0); }

// Most chains never get a second node, so the first is left out of the index.
Knowledge::Node Knowledge::latest_of(Node chain, u32 block) const {
  if (const Node* const latest = latest_.find(key_of(chain, block))) return *latest;
  return nodes_[chain].fact.block == block ? chain : 0;
}

Knowledge::Node Knowledge::publish(Node tip, const Fact& fact, Node known, u32 now) {
  const Node latest = tip != 0 ? latest_of(nodes_[tip].chain, fact.block) : 0;
  // A thread that spins with an atomic offers the same fact again and again.
  if (latest != 0 && nodes_[latest].fact == fact) return tip;
  const Node node = append(tip, join(known, fact.relayed));
  nodes_[node].fact = fact;
  nodes_[node].same_block = latest;
  if (tip != 0) latest_[key_of(nodes_[node].chain, fact.block)] = node;
  std::vector<Release>& releases = releases_[fact.block];
  if (releases.empty() || releases.back().clock != now) releases.push_back({now, node});
  return node;
}

const Fact* Knowledge::find_in_chain(Node node, const Stamp& stamp, Node oldest) const {
  const Entry& entry = nodes_[node];
  if (entry.fact.block == stamp.block && entry.fact.covers(stamp)) return &entry.fact;
  const Node latest = entry.chain == node ? 0 : latest_of(entry.chain, stamp.block);
  for (Node at = latest; at >= oldest; at = nodes_[at].same_block) {
    if (at > node) continue;
    const Fact& fact = nodes_[at].fact;
    if (fact.covers(stamp)) return &fact;
    // The search would get there too, but only after the releases of all later blocks.
    if (fact.relayed < oldest || nodes_[fact.relayed].chain == 0) continue;
    if (const Fact* const relayed = find_in_chain(fact.relayed, stamp, oldest)) return relayed;
  }
  return nullptr;
}

// Newest first. found(node, newest) is told whether no later node of its chain was reached.
template <class Found>
bool Knowledge::search(Node from, Node oldest, Found found) {
  ++search_;
  open_.assign(1, from);
  while (!open_.empty()) {
    std::ranges::pop_heap(open_);
    const Node node = open_.back();
    open_.pop_back();
    const Entry& entry = nodes_[node];
    const bool newest =
        entry.chain != 0 && std::exchange(nodes_[entry.chain].chain_visited, search_) != search_;
    if (found(node, newest)) return true;
    for (const Node next : {entry.earlier, entry.import}) {
      if (next < oldest || std::exchange(nodes_[next].visited, search_) == search_) continue;
      open_.push_back(next);
      std::ranges::push_heap(open_);
    }
  }
  return false;
}

bool Knowledge::covers(Node from, const Stamp& stamp) {
  if (from == 0) return false;
  const auto remembered = [&](Node node) {
    const Memo& known = memo(node, stamp.block);
    const bool applies = known.from == node && known.fact.block == stamp.block;
    return applies && known.fact.covers(stamp) ? &known.fact : nullptr;
  };
  if (remembered(from) != nullptr) return true;
  const std::vector<Release>* const releases = releases_.find(stamp.block);
  if (releases == nullptr || releases->back().clock <= stamp.clock) return false;
  const Node oldest = std::ranges::upper_bound(*releases, stamp.clock, {}, &Release::clock)->node;
  return from >= oldest && search(from, oldest, [&](Node node, bool newest) {
           const Fact* fact = remembered(node);
           if (fact == nullptr && newest) fact = find_in_chain(node, stamp, oldest);
           if (fact != nullptr) memo(from, stamp.block) = {from, *fact};
           return fact != nullptr;
         });
}

bool Knowledge::reaches(Node from, Node version) {
  const Node chain = nodes_[version].chain;
  return from >= version &&
         search(from, version, [&](Node node, bool) { return nodes_[node].chain == chain; });
}

}  // namespace gridlock::check
