#include "check/streams/launch_tree.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "check/streams/overlap.h"

namespace gridlock::check {
namespace {

using memory::Range;
using memory::Touch;
using Node = LaunchTree::Node;

constexpr u64 kLongestValueKept = 4096;
// Thousands of children may read the same bytes. Dropping one can miss a race, but invents none.
constexpr std::size_t kMostOnOneRange = 4;

// The child of `ancestor` that leads to `node`, or null.
const Node* child_towards(const Node& ancestor, const Node* node) {
  while (node != nullptr && node->parent != &ancestor) node = node->parent;
  return node;
}

// For one that ran earlier, and is no ancestor.
bool precedes(const Node* earlier, const Node* later) {
  while (earlier->depth > later->depth) earlier = earlier->parent;
  while (later->depth > earlier->depth) later = later->parent;
  for (; earlier->place.number != later->place.number;
       earlier = earlier->parent, later = later->parent) {
    if (earlier->parent != later->parent) continue;
    const LaunchTree::Place &first = earlier->place, &second = later->place;
    if (first.stream == second.stream) return true;
    return second.awaited && second.awaited->covers(first.stream, first.number);
  }
  return true;
}

bool may_acquire_from(const Node& earlier, const Node* later) {
  const auto is_released = [&](memory::Address flag) {
    return std::ranges::binary_search(earlier.footprint->released_flags, flag);
  };
  for (; later != nullptr && later != &earlier; later = later->parent) {
    if (std::ranges::any_of(later->footprint->acquirable_flags, is_released)) return true;
  }
  return false;
}

// The first of these bytes that the parent touched at some other time than before the call.
std::optional<Range> bytes_not_before(const Touch& touch, Range bytes, memory::Address flag) {
  std::optional<Range> found;
  if (!touch.order) return found;
  any_sample_within(touch, bytes, [&](const memory::FlagOrder::Sample& sample) {
    if (!touch.order->is_released(sample, flag))
      found = first_overlap({&sample.bytes, 1}, {&bytes, 1});
    return found.has_value();
  });
  return found;
}

}  // namespace

void LaunchTree::add(const Node& node) {
  for (const auto step : {&LaunchTree::compare, &LaunchTree::remember}) {
    for (const Touch& touch : *node.footprint) {
      if (touch.allocation->freed) continue;
      for (const Range& range : touch.ranges) (this->*step)(node, touch, range);
    }
  }
}

void LaunchTree::compare(const Node& node, const Touch& touch, Range range) {
  for (auto next = shelves_.lower_bound({touch.allocation, !touch.writes, false, 0});
       next != shelves_.end() && next->first.allocation == touch.allocation; ++next) {
    const auto& [shelf, entries] = *next;
    if (shelf.strong && touch.strong) continue;
    const u64 earliest = range.begin - std::min(range.begin, (u64{1} << shelf.length_bits) - 1);
    for (auto held = entries.lower_bound({earliest, 0});
         held != entries.end() && held->first.first < range.end; ++held) {
      if (held->first.second <= range.begin) continue;
      for (const Entry& entry : held->second)
        judge(entry, {held->first.first, held->first.second}, node, touch, range);
    }
  }
}

void LaunchTree::judge(const Entry& entry, Range held, const Node& node, const Touch& touch,
                       Range range) {
  const Range shared{std::max(held.begin, range.begin), std::min(held.end, range.end)};
  const Node* const child = child_towards(*entry.node, &node);
  if (child == nullptr && precedes(entry.node, &node)) return;
  if (touch.writes && !entry.written.empty() &&
      std::memcmp(&entry.written[shared.begin - held.begin], touch.allocation->data + shared.begin,
                  shared.end - shared.begin) == 0) {
    return;
  }
  const Touch& other = *entry.touch;
  const std::optional<Range> bytes =
      child != nullptr ? bytes_not_before(other, shared, child->place.flag) : shared;
  if (!bytes || may_acquire_from(*entry.node, &node)) return;
  const Location &first = other.location, &second = touch.location;
  if (!reported_.emplace(first.file, first.line, second.file, second.line).second) return;
  sink_.report(
      {.first = access_by(entry.node->operation, first, other.writes),
       .second = access_by(node.operation, second, touch.writes),
       .subject = machine::Subject::in(*touch.allocation, static_cast<s64>(bytes->begin), 0),
       .with_parent = child != nullptr});
}

void LaunchTree::remember(const Node& node, const Touch& touch, Range range) {
  const u64 length = range.end - range.begin;
  const Shelf shelf{touch.allocation, touch.writes, touch.strong,
                    static_cast<u32>(std::bit_width(length))};
  std::vector<Entry>& entries = shelves_[shelf][{range.begin, range.end}];
  std::erase_if(entries, [&](const Entry& old) {
    return old.node != &node && child_towards(*old.node, &node) == nullptr &&
           precedes(old.node, &node);
  });
  if (entries.size() == kMostOnOneRange) entries.pop_back();
  Entry& entry = entries.emplace_back(Entry{&node, &touch, {}});
  if (touch.writes && length <= kLongestValueKept)
    entry.written.assign(touch.allocation->data + range.begin, touch.allocation->data + range.end);
}

}  // namespace gridlock::check
