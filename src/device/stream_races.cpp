#include "device/stream_races.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "device/findings.h"
#include "device/overlap.h"

namespace gridlock::device {
namespace {

using memory::Range;
using memory::Touch;

// Of written values, which are kept to tell two writes of the same value from a race.
constexpr std::uint64_t kMostBytesKeptOfOne = std::uint64_t{4} << 20;
constexpr std::uint64_t kMostBytesKept = std::uint64_t{128} << 20;

constexpr std::ptrdiff_t kRecent = 64;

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

bool is_at(const Touch& touch, const Location& location) {
  const Location& own = touch.location;
  return own.file.empty() ? own.inner == location.inner
                          : own.file == location.file && own.line == location.line;
}

std::optional<report::Finding> race_at(const Work& first, const Work& second, const Location& one,
                                       const Location& other) {
  for (const Touch& a : first.footprint) {
    for (const Touch& b : second.footprint) {
      const bool is_pair = (is_at(a, one) && is_at(b, other)) || (is_at(a, other) && is_at(b, one));
      if (!is_pair || (a.strong && b.strong)) continue;
      if (const auto bytes = conflict(a, b))
        return stream_race({first, a}, {second, b}, bytes->begin);
    }
  }
  return std::nullopt;
}

}  // namespace

void reword_if_between(std::span<const Event> launches, report::Finding& finding) {
  if (finding.kind != report::Kind::kDataRace || finding.cause != report::Cause::kNoSync ||
      finding.locations.size() < 2) {
    return;
  }
  for (const Event& first : launches) {
    for (const Event& second : launches) {
      if (first->serial >= second->serial) continue;
      if (auto race = race_at(*first, *second, finding.locations[0], finding.locations[1])) {
        finding = *std::move(race);
        return;
      }
    }
  }
}

StreamRaces::StreamRaces(memory::AddressSpace& memory, Report report)
    : memory_(memory), report_(std::move(report)) {}

bool StreamRaces::concerns(const Work& work) const {
  return std::any_of(history_.rbegin(), history_.rend(),
                     [&](const Past& past) { return may_overlap(*past.work, work); });
}

void StreamRaces::check(std::span<const Event> group) {
  for (const Event& work : group) {
    for (const Event& other : group) {
      if (other != work) handovers_.consider(*other, work);
    }
    for (const Past& past : history_) {
      if (!past.work->precedes(*work)) handovers_.consider(*past.work, work);
    }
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
      if (touch.strong && work.was_postponed) continue;  // the flag that it waited for
      if (handovers_.order(earlier, work)) return;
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
  handovers_.prune(oldest_kept);
  std::erase_if(doubts_, [&](const Doubt& doubt) {
    if (doubt.serial < oldest_kept) report_(doubt.finding);
    return doubt.serial < oldest_kept;
  });
}

void StreamRaces::flush() {
  for (const Doubt& doubt : std::exchange(doubts_, {})) report_(doubt.finding);
}

}  // namespace gridlock::device
