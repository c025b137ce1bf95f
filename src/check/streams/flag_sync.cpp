#include "check/streams/flag_sync.h"

#include <algorithm>
#include <iterator>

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
  return check::covers(clock, operation.stream, operation.serial);
}

// A way from one touch to another, with what the accesses of each must do to take it.
struct Path {
  const std::vector<Address>* flags;
  bool needs_release;
  bool needs_acquire;
  bool crosses_devices;
};

std::optional<Range> search_samples(const Touch& first, const Touch& second,
                                    std::span<const Path> paths) {
  FlagSearch search;
  // Where one of the two is null, its side is taken to be in order.
  const auto is_ordered = [&](const Sample* a, const Sample* b) {
    return std::ranges::any_of(paths, [&](const Path& path) {
      return search.any_of(*path.flags, [&](Address flag) {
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

void FlagSync::consider(const OrderedOperation& writer,
                        const std::shared_ptr<OrderedOperation>& reader) {
  Edge edge{reader, writer.serial};
  edge.crosses_devices = on_different_devices(writer, *reader);
  const Flags& released = edge.crosses_devices ? writer.footprint().flags_released_to_system
                                               : writer.footprint().released_flags;
  bool is_linked = false;
  const auto add = [](Flags& to, const Flags& from, Range addresses) {
    std::ranges::copy(flags_within(from, addresses), std::back_inserter(to));
  };
  for (const Touch& read : reader->footprint()) {
    // A kernel that had to be postponed did wait, so any write may have been its flag.
    if (!read.observes && !(read.strong && reader->was_postponed)) continue;
    for (const Touch& write : writer.footprint()) {
      if (!write.writes || write.allocation != read.allocation ||
          !(write.strong || reader->was_postponed)) {
        continue;
      }
      const Address base = read.allocation->address;
      for_each_overlap(write.ranges, read.ranges, [&](Range bytes) {
        is_linked = true;
        edge.polled |= read.polls || reader->was_postponed;
        const Range addresses{base + bytes.begin, base + bytes.end};
        add(edge.released, released, addresses);
        add(edge.acquirable, reader->footprint().acquirable_flags, addresses);
      });
    }
  }
  if (!is_linked) return;
  for (Flags* const flags : {&edge.released, &edge.acquirable}) {
    std::ranges::sort(*flags);
    flags->erase(std::unique(flags->begin(), flags->end()), flags->end());
  }
  std::ranges::set_intersection(edge.released, edge.acquirable, std::back_inserter(edge.both));
  edge.whole = edge.heard = writer.clock();
  if (writer.launch != nullptr) {
    edge.whole[writer.stream] = writer.serial - 1;
    edge.whole[kEveryStream] = std::min(edge.whole[kEveryStream], writer.serial - 1);
  }
  inherit(edge, writer);
  edges_.push_back(std::move(edge));
}

// What flags had ordered before the writer's own.
void FlagSync::inherit(Edge& edge, const OrderedOperation& writer) const {
  for (const Edge& before : edges_) {
    const bool is_relaxed = before.reader->serial == writer.serial && before.acquirable.empty();
    if (is_relaxed || !before.reader->precedes(writer)) continue;
    join(edge.whole, before.released.empty() ? before.whole : before.heard);
    join(edge.heard, before.heard);
  }
}

std::optional<Range> FlagSync::unordered_bytes(const OrderedOperation& earlier, const Touch& first,
                                               const OrderedOperation& later, const Touch& second,
                                               Range shared) const {
  const auto is_observed_by = [&](const OrderedOperation& reader) {
    return std::ranges::any_of(reader.footprint(), [&](const Touch& read) {
      return read.observes && read.allocation == first.allocation &&
             first_overlap(read.ranges, {&shared, 1});
    });
  };
  std::vector<Path> paths;
  for (auto edge = edges_.rbegin(); edge != edges_.rend(); ++edge) {
    if (!covers(edge->heard, earlier) || !edge->reader->precedes(later)) continue;
    const bool is_reader = edge->reader->serial == later.serial;
    // A strong write precedes whatever follows a read that observed it, with no fence.
    const bool is_flag = first.strong && first.writes;
    if (is_flag && (!is_reader || is_observed_by(later))) return std::nullopt;
    const bool needs_release = !covers(edge->whole, earlier);
    if (needs_release && edge->writer != earlier.serial) continue;
    // As within a launch, a volatile read after a poll is no error.
    const bool needs_acquire = is_reader && !(second.strong && !second.writes && edge->polled);
    if (!needs_release && !needs_acquire) return std::nullopt;
    const Flags& flags = !needs_acquire  ? edge->released
                         : needs_release ? edge->both
                                         : edge->acquirable;
    if (!flags.empty())
      paths.push_back({&flags, needs_release, needs_acquire, edge->crosses_devices});
  }
  return paths.empty() ? shared : search_samples(first, second, paths);
}

StreamClock FlagSync::heard_by(const OrderedOperation& reader) const {
  StreamClock heard;
  for (const Edge& edge : edges_) {
    if (edge.reader->serial != reader.serial) continue;
    join(heard, edge.released.empty() ? edge.whole : edge.heard);
  }
  return heard;
}

void FlagSync::prune(u64 oldest) {
  std::erase_if(edges_, [&](const Edge& edge) {
    return std::ranges::all_of(edge.heard,
                               [&](const auto& entry) { return entry.second < oldest; });
  });
}

}  // namespace gridlock::check
