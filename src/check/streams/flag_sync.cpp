#include "check/streams/flag_sync.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "check/streams/overlap.h"

namespace gridlock::check {
namespace {

using memory::Address;
using memory::Range;
using memory::Touch;
using Sample = memory::FlagOrder::Sample;

// Many accesses of both launches may be to the same bytes, as under a lock.
constexpr unsigned kMostPairsOfOneSample = 16;

bool covers(const StreamClock& clock, const OrderedOperation& operation) {
  return clock.covers(operation.stream, operation.serial);
}

// A way from one touch to another, with what the accesses of each must do to take it.
struct Path {
  const std::vector<Address>* flags;  // null if it needs neither a release nor an acquire of them
  bool needs_release = false;
  bool needs_acquire = false;
  bool crosses_devices = false;
  bool is_relayed = false;  // it starts with a release to a third launch, through any flag
};

std::optional<Range> search_samples(const Touch& first, const Touch& second,
                                    std::span<const Path> paths,
                                    std::span<const Address> released_flags) {
  FlagSearch search, search_for_relay;
  const auto is_released_at_all = [&](const Sample& a) {
    return search_for_relay.any_of(released_flags,
                                   [&](Address flag) { return first.order->is_released(a, flag); });
  };
  // Where one of the two is null, its side is taken to be in order.
  const auto is_ordered = [&](const Sample* a, const Sample* b) {
    return std::ranges::any_of(paths, [&](const Path& path) {
      if (path.is_relayed && a != nullptr && !is_released_at_all(*a)) return false;
      return path.flags == nullptr || search.any_of(*path.flags, [&](Address flag) {
        const bool is_released = !path.needs_release || a == nullptr ||
                                 (path.crosses_devices ? first.order->is_released_to_system(
                                                             *a, flag, memory::kEndOfHostTime)
                                                       : first.order->is_released(*a, flag));
        return is_released &&
               (!path.needs_acquire || b == nullptr || second.order->has_acquired(*b, flag, 0));
      });
    });
  };
  // The samples of two large launches may have no byte in common, so each side is tried alone too.
  for (const Sample& a : first.order ? first.order->samples() : std::span<const Sample>()) {
    const std::optional<Range> bytes = first_overlap({&a.bytes, 1}, second.ranges);
    if (bytes && !is_ordered(&a, nullptr)) return bytes;
  }
  for (const Sample& b : second.order ? second.order->samples() : std::span<const Sample>()) {
    std::optional<Range> bytes = first_overlap({&b.bytes, 1}, first.ranges);
    if (!bytes) continue;
    if (!is_ordered(nullptr, &b)) return bytes;
    if (!first.order) continue;
    bytes.reset();
    unsigned pairs = 0;
    any_sample_within(first, b.bytes, [&](const Sample& a) {
      if (!is_ordered(&a, &b)) bytes = first_overlap({&a.bytes, 1}, {&b.bytes, 1});
      return bytes || ++pairs == kMostPairsOfOneSample;
    });
    if (bytes) return bytes;
  }
  return std::nullopt;
}

}  // namespace

void FlagSync::consider(const OrderedOperation& writer, WritersClocks& clocks,
                        const std::shared_ptr<OrderedOperation>& reader) {
  Edge edge{writer.serial};
  edge.crosses_devices = on_different_devices(writer, *reader);
  const Flags& released = edge.crosses_devices ? writer.footprint().flags_released_to_system
                                               : writer.footprint().released_flags;
  bool is_linked = false;
  const auto append = [](Flags& to, const Flags& from, Range addresses) {
    std::ranges::copy(flags_within(from, addresses), std::back_inserter(to));
  };
  for (const Touch& read : reader->footprint()) {
    // A kernel that had to be postponed did wait, so any write may have been its flag.
    if (!read.observes && !(read.uses_value && reader->was_postponed)) continue;
    for (const Touch& write : writer.footprint()) {
      if (!write.writes || write.allocation != read.allocation ||
          !(write.strong || reader->was_postponed)) {
        continue;
      }
      const Address base = read.allocation->address;
      for_each_overlap(write.ranges, read.ranges, [&](Range bytes) {
        is_linked = true;
        observed_.emplace(writer.serial, &write);
        edge.polled |= read.polls || reader->was_postponed;
        const Range addresses{base + bytes.begin, base + bytes.end};
        append(edge.released, released, addresses);
        append(edge.acquirable, reader->footprint().acquirable_flags, addresses);
      });
    }
  }
  if (!is_linked) return;
  for (Flags* const flags : {&edge.released, &edge.acquirable}) {
    std::ranges::sort(*flags);
    flags->erase(std::unique(flags->begin(), flags->end()), flags->end());
  }
  std::ranges::set_intersection(edge.released, edge.acquirable, std::back_inserter(edge.both));
  if (clocks == nullptr) clocks = std::make_shared<Clocks>(clocks_of(writer));
  edge.clocks = clocks;
  add(std::move(edge), reader);
}

// A flag may be handed on through several of them, in any order.
void FlagSync::consider_each_other(std::span<const std::shared_ptr<OrderedOperation>> group) {
  // Those that have observed the fewest probably came first, and then one pass is enough.
  std::vector<std::size_t> order(group.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](std::size_t i) { return group[i]->footprint().observed_beside.count(); });
  std::vector<WritersClocks> known(group.size());
  for (bool has_learnt = group.size() > 1; std::exchange(has_learnt, false);) {
    for (const std::size_t i : order) {
      Clocks now = clocks_of(*group[i]);
      if (known[i] != nullptr && *known[i] == now) continue;
      known[i] = std::make_shared<Clocks>(std::move(now));
      has_learnt = true;
      for (const auto& reader : group) {
        const bool has_observed = reader->footprint().observed_beside[memory::bit_of(i)];
        if (reader != group[i] && (has_observed || reader->was_postponed))
          consider(*group[i], known[i], reader);
      }
    }
  }
}

void FlagSync::Clocks::join(const Clocks& other) {
  whole.join(other.whole);
  relayed.join(other.relayed);
  heard.join(other.heard);
}

void FlagSync::Edge::add_to(Clocks& sum) const {
  sum.whole.join(clocks->whole);
  sum.relayed.join(handed_on());
  sum.heard.join(clocks->heard);
}

void FlagSync::add(Edge edge, const std::shared_ptr<OrderedOperation>& operation) {
  asked_for_.reset();
  Readers& readers = readers_[operation->stream];
  auto own = std::ranges::lower_bound(readers, operation->serial, {}, [](const Reader& reader) {
    return reader.operation->serial;
  });
  if (own == readers.end() || own->operation->serial != operation->serial) {
    const Clocks before = own == readers.begin() ? Clocks{} : std::prev(own)->after;
    own = readers.insert(own, {.operation = operation, .before = before, .after = before});
  }
  edge.add_to(own->after);
  for (Reader& later : std::span(std::next(own), readers.end())) {
    edge.add_to(later.before);
    edge.add_to(later.after);
  }
  own->edges.push_back(std::move(edge));
}

std::span<const FlagSync::Reader> FlagSync::preceding(const Readers& readers,
                                                      const OrderedOperation& later) {
  return {readers.begin(), std::ranges::partition_point(readers, [&](const Reader& reader) {
            return reader.operation->precedes(later);
          })};
}

const std::vector<std::span<const FlagSync::Reader>>& FlagSync::all_preceding(
    const OrderedOperation& later) {
  if (std::exchange(asked_for_, later.serial) == later.serial) return all_preceding_;
  all_preceding_.clear();
  for (const auto& [stream, all] : readers_) {
    if (const auto readers = preceding(all, later); !readers.empty())
      all_preceding_.push_back(readers);
  }
  return all_preceding_;
}

// What streams and events order before the writer, and what flags had ordered before its own.
FlagSync::Clocks FlagSync::clocks_of(const OrderedOperation& writer) const {
  const StreamClock own = writer.clock();
  Clocks sum{own, own, own};
  for (const auto& [stream, all] : readers_) {
    const std::span<const Reader> readers = preceding(all, writer);
    if (readers.empty()) continue;
    const Reader& last = readers.back();
    const bool is_writer = last.operation->serial == writer.serial;
    sum.join(is_writer ? last.before : last.after);
    if (!is_writer) continue;
    for (const Edge& edge : last.edges) {
      if (!edge.acquirable.empty()) edge.add_to(sum);
    }
  }
  // Its flags don't follow all of it, even if another launch has handed them back.
  if (writer.launch == nullptr) return sum;
  for (StreamClock* const clock : {&sum.whole, &sum.relayed})
    *clock = clock->before(writer.stream, writer.serial);
  return sum;
}

std::optional<Range> FlagSync::unordered_bytes(const OrderedOperation& earlier, const Touch& first,
                                               const OrderedOperation& later, const Touch& second,
                                               Range shared) {
  const auto is_observed_by = [&](const OrderedOperation& reader) {
    return std::ranges::any_of(reader.footprint(), [&](const Touch& read) {
      return read.observes && read.allocation == first.allocation &&
             first_overlap(read.ranges, {&shared, 1});
    });
  };
  const Flags& released_flags = earlier.footprint().released_flags;
  const bool is_flag = first.strong && first.writes;
  const bool was_observed = is_flag && observed_.contains({earlier.serial, &first});
  std::vector<Path> paths;
  // True if the edge orders all accesses of the two. If it may order some, it adds a path.
  const auto orders_all = [&](const Edge& edge, bool is_reader) {
    if (!covers(edge.clocks->heard, earlier)) return false;
    // A strong write precedes whatever follows a read that observed it, with no fence.
    if (is_flag && (is_reader ? is_observed_by(later) : was_observed)) return true;
    const bool is_whole = covers(edge.clocks->whole, earlier);
    const bool needs_release = !is_whole && edge.writer == earlier.serial;
    const bool is_relayed = !is_whole && !needs_release;
    if (is_relayed && (released_flags.empty() || !covers(edge.clocks->relayed, earlier)))
      return false;
    // As within a launch, a volatile read after a poll is no error.
    const bool needs_acquire = is_reader && !(second.strong && !second.writes && edge.polled);
    if (is_whole && !needs_acquire) return true;
    const Flags* const flags = needs_release   ? (needs_acquire ? &edge.both : &edge.released)
                               : needs_acquire ? &edge.acquirable
                                               : nullptr;
    if (flags == nullptr || !flags->empty())
      paths.push_back({flags, needs_release, needs_acquire, edge.crosses_devices, is_relayed});
    return false;
  };
  for (const std::span<const Reader> readers : all_preceding(later)) {
    for (auto reader = readers.rbegin();
         reader != readers.rend() && covers(reader->after.heard, earlier); ++reader) {
      for (auto edge = reader->edges.rbegin(); edge != reader->edges.rend(); ++edge) {
        if (orders_all(*edge, reader->operation->serial == later.serial)) return std::nullopt;
      }
    }
  }
  return paths.empty() ? shared : search_samples(first, second, paths, released_flags);
}

StreamClock FlagSync::heard_by(const OrderedOperation& reader) const {
  StreamClock heard;
  const auto all = readers_.find(reader.stream);
  if (all == readers_.end()) return heard;
  const std::span<const Reader> readers = preceding(all->second, reader);
  if (readers.empty() || readers.back().operation->serial != reader.serial) return heard;
  for (const Edge& edge : readers.back().edges) heard.join(edge.handed_on());
  return heard;
}

void FlagSync::prune(u64 oldest) {
  observed_.erase(observed_.begin(), observed_.lower_bound({oldest, nullptr}));
  asked_for_.reset();
  const auto is_old = [&](const Reader& reader) {
    const StreamClock& heard = reader.after.heard;
    return heard.floor() < oldest && std::ranges::all_of(heard.entries(), [&](const auto& entry) {
             return entry.serial < oldest;
           });
  };
  for (auto& [stream, readers] : readers_)
    readers.erase(readers.begin(), std::ranges::partition_point(readers, is_old));
  std::erase_if(readers_, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace gridlock::check
