#include "check/streams/host_races.h"

#include <algorithm>

#include "check/streams/overlap.h"

namespace gridlock::check {
namespace {

using memory::Range;
using memory::Touch;

// Until then the work waits, so that a poll can be told from one early look at a result.
constexpr std::size_t kAccessesBeforeRunning = 16;
constexpr std::size_t kMostLogged = 256;
constexpr unsigned kPollRepeats = 2;

struct Overlap {
  const Touch* touch;
  u64 offset;
};

std::vector<Overlap> overlaps(const OrderedOperation& operation, const HostRaces::Access& access) {
  std::vector<Overlap> found;
  for (const Touch& touch : operation.footprint()) {
    const memory::Address base = touch.allocation->address, end = access.address + access.size;
    if ((!touch.writes && !access.writes) || access.size == 0 || end <= base) continue;
    const Range bytes{std::max(access.address, base) - base, end - base};
    if (const auto shared = first_overlap(touch.ranges, {&bytes, 1}))
      found.push_back({&touch, shared->begin});
  }
  return found;
}

bool any_strong(const std::vector<Overlap>& all) {
  return std::ranges::any_of(all, [](const Overlap& overlap) { return overlap.touch->strong; });
}

}  // namespace

// True unless the race is suppressed.
bool HostRaces::report(const OrderedOperation& operation, const Touch& touch, u64 offset,
                       const Access& access, const memory::HostLine& line) {
  const std::tuple pair{access.instruction, operation.serial, touch.location.line};
  if (suppressed_.contains(pair)) return false;
  const Conflict conflict{access_by(operation, touch.location, touch.writes),
                          access_by_host(line(), access.writes),
                          machine::Subject::in(*touch.allocation, static_cast<s64>(offset), 0)};
  sink_.report(conflict);
  if (!sink_.is_suppressed(conflict)) return true;
  suppressed_.insert(pair);
  return false;
}

HostRaces::Relation HostRaces::compare(const Access& access, const OrderedOperation& ended,
                                       bool has_raced) {
  const std::vector<Overlap> all = overlaps(ended, access);
  if (all.empty()) return Relation::kNone;
  // A poll would succeed at once by now, so it can't be told from a single look.
  if (any_strong(all)) return Relation::kSynchronized;
  if (has_raced) return Relation::kRaced;
  const memory::HostLine line = capture_line_(access);
  for (const auto& [touch, offset] : all) {
    if (report(ended, *touch, offset, access, line)) return Relation::kRaced;
  }
  return Relation::kNone;
}

bool HostRaces::log(const Access& access, u64 next_serial) {
  const auto same = std::ranges::find_if(log_, [&](const Logged& logged) {
    return logged.access.instruction == access.instruction &&
           logged.access.address == access.address && logged.next_serial == next_serial;
  });
  if (same != log_.end()) return ++same->repeats >= kPollRepeats;
  if (log_.size() < kMostLogged) log_.push_back({access, capture_line_(access), next_serial});
  return log_.size() >= kAccessesBeforeRunning;
}

bool HostRaces::has_accesses_after(u64 serial) const {
  return !log_.empty() && log_.back().next_serial > serial;
}

HostRaces::Relation HostRaces::compare_log(const OrderedOperation& ended) {
  std::vector<std::pair<const Logged*, Overlap>> races;
  for (const Logged& logged : log_) {
    if (logged.next_serial <= ended.serial) continue;
    const std::vector<Overlap> all = overlaps(ended, logged.access);
    if (all.empty()) continue;
    const bool polled = logged.repeats >= kPollRepeats && !logged.access.writes;
    const bool is_flag =
        ended.launch == nullptr ? polled : any_strong(all) && (polled || ended.synchronizes());
    if (is_flag) {
      log_.clear();
      return Relation::kSynchronized;
    }
    for (const Overlap& overlap : all) races.emplace_back(&logged, overlap);
  }
  for (const auto& [logged, overlap] : races) {
    if (!report(ended, *overlap.touch, overlap.offset, logged->access, logged->line)) continue;
    // One early access gives one finding, however much work it was early for.
    const std::uintptr_t reported = logged->access.instruction;
    std::erase_if(log_, [&](const Logged& other) { return other.access.instruction == reported; });
    return Relation::kRaced;
  }
  return Relation::kNone;
}

void HostRaces::clear() {
  log_.clear();
  suppressed_.clear();
}

}  // namespace gridlock::check
