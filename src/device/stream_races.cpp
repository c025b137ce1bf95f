#include "device/stream_races.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "device/findings.h"

namespace gridlock::device {
namespace {

using memory::Range;
using memory::Touch;

// Of written values, which are kept to tell two writes of the same value from a race.
constexpr std::uint64_t kMostBytesKeptOfOne = std::uint64_t{4} << 20;
constexpr std::uint64_t kMostBytesKept = std::uint64_t{128} << 20;

constexpr std::ptrdiff_t kRecent = 64;

std::optional<Range> conflict(const Touch& a, const Touch& b) {
  if (a.allocation != b.allocation || (!a.writes && !b.writes)) return std::nullopt;
  return first_overlap(a.ranges, b.ranges);
}

bool synchronizes(const Work& work) {
  return work.kernel() != nullptr && work.kernel()->synchronizes;
}

// Whether `later` may have acquired what `earlier` did, through flags in memory.
bool may_have_synchronized(const Work& earlier, const Work& later) {
  if (later.was_postponed) return true;
  if (!synchronizes(earlier) || !synchronizes(later)) return false;
  for (const Touch& a : earlier.footprint) {
    for (const Touch& b : later.footprint) {
      if (a.strong && b.strong && conflict(a, b)) return true;
    }
  }
  return false;
}

bool stores_values(const Work& work) {
  return work.as<Claim>() == nullptr && work.as<Free>() == nullptr;
}

// Whether the bytes that both touched still hold `values`, which `earlier` left in its ranges.
bool holds_same_values(const Touch& earlier, const std::vector<std::byte>& values,
                       const Touch& later) {
  if (values.empty() || earlier.allocation->freed) return false;
  auto other = later.ranges.begin();
  const std::byte* value = values.data();
  for (const Range& range : earlier.ranges) {
    while (other != later.ranges.end() && other->end <= range.begin) ++other;
    for (auto next = other; next != later.ranges.end() && next->begin < range.end; ++next) {
      const std::uint64_t begin = std::max(range.begin, next->begin);
      const std::uint64_t length = std::min(range.end, next->end) - begin;
      if (std::memcmp(value + (begin - range.begin), earlier.allocation->data + begin, length) !=
          0) {
        return false;
      }
    }
    value += range.end - range.begin;
  }
  return true;
}

bool touch_alike(const Touch& a, const Touch& b) {
  return a.allocation == b.allocation && a.writes == b.writes && a.strong == b.strong &&
         std::equal(
             a.ranges.begin(), a.ranges.end(), b.ranges.begin(), b.ranges.end(),
             [](const Range& x, const Range& y) { return x.begin == y.begin && x.end == y.end; });
}

bool may_overlap(const Work& earlier, const Work& later) {
  return !earlier.precedes(later) || later.overlapped_serial == earlier.serial;
}

}  // namespace

std::optional<Range> first_overlap(std::span<const Range> a, std::span<const Range> b) {
  while (!a.empty() && !b.empty()) {
    if (a.front().begin > b.front().begin) std::swap(a, b);
    const Range next = b.front();
    if (a.front().end > next.begin) return Range{next.begin, std::min(a.front().end, next.end)};
    a = {std::partition_point(a.begin(), a.end(),
                              [&](const Range& range) { return range.end <= next.begin; }),
         a.end()};
  }
  return std::nullopt;
}

StreamRaces::StreamRaces(memory::AddressSpace& memory, Report report)
    : memory_(memory), report_(std::move(report)) {}

bool StreamRaces::concerns(const Work& work) const {
  return std::any_of(history_.rbegin(), history_.rend(),
                     [&](const Past& past) { return may_overlap(*past.work, work); });
}

void StreamRaces::check(std::span<const Event> group) {
  for (const Event& work : group) {
    std::vector<const memory::Allocation*> raced;  // one finding for each, with the latest work
    for (auto past = history_.rbegin(); past != history_.rend(); ++past) {
      if (may_overlap(*past->work, *work)) compare(*past, *work, raced);
    }
  }
  for (const Event& work : group) {
    if (work->footprint.empty()) continue;
    forget_repeated(*work);
    history_.push_back(remember(work));
  }
}

void StreamRaces::compare(const Past& past, const Work& work,
                          std::vector<const memory::Allocation*>& raced) {
  const Work& earlier = *past.work;
  const bool only_early_accesses = earlier.precedes(work);
  for (const Touch& touch : work.footprint) {
    if (only_early_accesses && !touch.early) continue;
    for (std::size_t i = 0; i < earlier.footprint.size(); ++i) {
      const Touch& other = earlier.footprint[i];
      const std::optional<Range> bytes = conflict(other, touch);
      if (!bytes || (other.strong && touch.strong)) continue;
      if (touch.writes && !touch.strong && stores_values(work) &&
          holds_same_values(other, past.written[i], touch)) {
        continue;
      }
      if (may_have_synchronized(earlier, work)) return;
      if (!other.writes) forgive_consequences(earlier);
      if (std::find(raced.begin(), raced.end(), touch.allocation) != raced.end()) continue;
      raced.push_back(touch.allocation);
      const Party ran_first{earlier, other}, ran_second{work, touch};
      report_(earlier.serial < work.serial ? stream_race(ran_first, ran_second, bytes->begin)
                                           : stream_race(ran_second, ran_first, bytes->begin));
    }
  }
}

// `loser` read too soon, so neither its own undefined values nor its copies of them are new faults.
void StreamRaces::forgive_consequences(const Work& loser) {
  std::erase_if(doubts_, [&](const Doubt& doubt) { return doubt.serial >= loser.serial; });
  for (const Touch& touch : loser.footprint) {
    memory::Allocation* const target = memory_.find(touch.allocation->address);
    if (!touch.writes || target != touch.allocation || target->defined.complete()) continue;
    for (const Range& range : touch.ranges) {
      target->defined.define(range.begin, range.end - range.begin);
    }
    target->defined.settle();
  }
}

// What races with an earlier run of the same work races with this one too, so a loop of launches
// keeps the history short.
void StreamRaces::forget_repeated(const Work& work) {
  if (!doubts_.empty()) return;
  const auto recent = history_.end() - std::min<std::ptrdiff_t>(history_.size(), kRecent);
  const auto repeated = std::find_if(recent, history_.end(), [&](const Past& past) {
    return past.work->stream == work.stream && past.work->kernel() == work.kernel() &&
           std::equal(work.footprint.begin(), work.footprint.end(), past.work->footprint.begin(),
                      past.work->footprint.end(), touch_alike);
  });
  if (repeated == history_.end()) return;
  forget(*repeated);
  history_.erase(repeated);
}

void StreamRaces::forget(const Past& past) {
  for (const auto& values : past.written) bytes_kept_ -= values.size();
  past.work->footprint = {};
}

StreamRaces::Past StreamRaces::remember(const Event& work) {
  Past past{work, {}};
  for (const Touch& touch : work->footprint) {
    std::vector<std::byte>& values = past.written.emplace_back();
    if (!touch.writes || touch.strong || touch.allocation->freed || !stores_values(*work)) continue;
    std::uint64_t size = 0;
    for (const Range& range : touch.ranges) size += range.end - range.begin;
    if (size > kMostBytesKeptOfOne || bytes_kept_ + size > kMostBytesKept) continue;
    bytes_kept_ += size;
    values.reserve(size);
    for (const Range& range : touch.ranges) {
      values.insert(values.end(), touch.allocation->data + range.begin,
                    touch.allocation->data + range.end);
    }
  }
  return past;
}

void StreamRaces::report_unless_raced(const Work& work, report::Finding finding) {
  if (history_.empty()) {
    report_(finding);
  } else {
    doubts_.push_back({work.serial, std::move(finding)});
  }
}

void StreamRaces::prune(std::uint64_t oldest_pending) {
  std::uint64_t oldest_kept = oldest_pending;
  std::erase_if(history_, [&](const Past& past) {
    if (past.work->known_from > oldest_pending) {
      oldest_kept = std::min(oldest_kept, past.work->serial);
      return false;
    }
    forget(past);
    return true;
  });
  std::erase_if(doubts_, [&](const Doubt& doubt) {
    if (doubt.serial < oldest_kept) report_(doubt.finding);
    return doubt.serial < oldest_kept;
  });
}

void StreamRaces::flush() {
  for (const Doubt& doubt : std::exchange(doubts_, {})) report_(doubt.finding);
}

}  // namespace gridlock::device
