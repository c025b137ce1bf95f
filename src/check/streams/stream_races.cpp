#include "check/streams/stream_races.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "check/streams/overlap.h"

namespace gridlock::check {
namespace {

using memory::Range;
using memory::Touch;

// Of written values, which are kept to tell two writes of the same value from a race.
constexpr std::uint64_t kMostBytesKeptOfOne = std::uint64_t{4} << 20;
constexpr std::uint64_t kMostBytesKept = std::uint64_t{128} << 20;

constexpr std::ptrdiff_t kRecent = 64;
constexpr std::ptrdiff_t kShortHistory = 16;

bool stores_values(const StreamOperation& operation) {
  return operation.kind == StreamOperation::Kind::kLaunch ||
         operation.kind == StreamOperation::Kind::kTransfer;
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
         a.observes == b.observes &&
         std::equal(
             a.ranges.begin(), a.ranges.end(), b.ranges.begin(), b.ranges.end(),
             [](const Range& x, const Range& y) { return x.begin == y.begin && x.end == y.end; });
}

// A kernel that waited for the host may end after work that the host submitted upon its signal.
bool may_overlap(const OrderedOperation& earlier, const OrderedOperation& later) {
  return later.starts_beside(earlier) || (!earlier.precedes(later) && !later.precedes(earlier));
}

bool reaches(const Touch& touch, const machine::Subject& bytes) {
  const Range range{static_cast<u64>(bytes.offset), static_cast<u64>(bytes.offset) + bytes.size};
  return touch.allocation == bytes.allocation && first_overlap(touch.ranges, {&range, 1});
}

}  // namespace

bool StreamRaces::concerns(const OrderedOperation& operation) const {
  return std::any_of(history_.rbegin(), history_.rend(),
                     [&](const Past& past) { return may_overlap(*past.operation, operation); });
}

std::vector<const StreamRaces::Past*> StreamRaces::rivals_of(const OrderedOperation& operation) {
  if (stale_entries_ > index_.entries() / 2) {
    index_ = {};
    unindexed_ = stale_entries_ = 0;
  }
  // A short history is quicker to go through, and most never get long.
  auto unindexed = std::ranges::lower_bound(history_, unindexed_, {}, &Past::number);
  for (; std::ssize(history_) > kShortHistory && unindexed != history_.end(); ++unindexed) {
    const u64 before = index_.entries();
    index_.add(unindexed->number, unindexed->operation->footprint());
    unindexed->index_entries = index_.entries() - before;
    unindexed_ = unindexed->number + 1;
  }
  std::vector<const Past*> rivals;
  const auto consider = [&](const Past& past) {
    if (may_overlap(*past.operation, operation)) rivals.push_back(&past);
  };
  for (const u64 number : index_.conflicting_with(operation.footprint())) {
    const auto past = std::ranges::lower_bound(history_, number, {}, &Past::number);
    if (past != history_.end() && past->number == number) consider(*past);
  }
  std::for_each(unindexed, history_.end(), consider);
  return rivals;
}

void StreamRaces::check(std::span<const std::shared_ptr<OrderedOperation>> group) {
  for (const auto& operation : group) {
    for (const auto& other : group) {
      if (other != operation) flags_.consider(*other, operation);
    }
    const std::vector<const Past*> rivals = rivals_of(*operation);
    for (const Past* const past : rivals) flags_.consider(*past->operation, operation);
    ReportedByAllocation reported;
    for (auto past = rivals.rbegin(); past != rivals.rend(); ++past)
      compare(**past, *operation, reported);
  }
  for (const auto& operation : group) {
    if (operation->footprint().empty()) continue;
    forget_repeated(*operation);
    history_.push_back(remember(operation));
  }
}

void StreamRaces::compare(const Past& past, const OrderedOperation& later,
                          ReportedByAllocation& reported) {
  const OrderedOperation& earlier = *past.operation;
  const memory::Footprint& others = earlier.footprint();
  const bool only_early_accesses = later.starts_beside(earlier);
  for (const Touch& touch : later.footprint()) {
    if (only_early_accesses && !touch.early) continue;
    for (std::size_t i = 0; i < others.size(); ++i) {
      const Touch& other = others[i];
      std::optional<Range> bytes = conflicting_bytes(other, touch);
      if (!bytes) continue;
      const bool both_strong = other.strong && touch.strong;
      const bool lacks_system_scope = both_strong && !(other.system_wide && touch.system_wide) &&
                                      on_different_devices(earlier, later);
      if (both_strong && !lacks_system_scope) continue;
      if (touch.writes && !touch.strong && stores_values(later) &&
          holds_same_values(other, past.written[i], touch)) {
        continue;
      }
      // The flag that it waited for.
      if (touch.strong && later.was_postponed && !lacks_system_scope) continue;
      if (!lacks_system_scope || !touch.observes)
        bytes = flags_.unordered_bytes(earlier, other, later, touch, *bytes);
      if (!bytes) continue;

      if (Reported& so_far = reported[touch.allocation]; !so_far.error) {
        const Conflict conflict{
            .first = access_by(earlier, other.location, other.writes),
            .second = access_by(later, touch.location, touch.writes),
            .subject = machine::Subject::in(*touch.allocation, static_cast<s64>(bytes->begin), 0),
            .lacks_system_scope = lacks_system_scope};
        so_far.error = !sink_.is_suppressed(conflict);
        if (so_far.error || !std::exchange(so_far.suppressed, true)) sink_.report(conflict);
        if (!so_far.error) continue;
      }
      if (!other.writes) {
        drop_reads_explained_by(past, other, touch);
        define_results(earlier);
      }
    }
  }
}

// `reader` read too soon: it lacked the bytes of `write`, and may have passed their absence on.
void StreamRaces::drop_reads_explained_by(const Past& reader, const Touch& read,
                                          const Touch& write) {
  settle_reads(false, [&](const DeferredRead& deferred) {
    return deferred.serial == reader.operation->serial && reaches(read, deferred.bytes) &&
           reaches(write, deferred.bytes);
  });
  std::vector<const Touch*> tainted;
  const auto is_tainted = [&](const Touch& touch) {
    return !touch.writes && std::ranges::any_of(tainted, [&](const Touch* source) {
      return conflicting_bytes(*source, touch).has_value();
    });
  };
  for (const Past& past : std::span(&reader, &history_.back() + 1)) {
    if (deferred_.empty()) return;
    const memory::Footprint& footprint = past.operation->footprint();
    if (&past != &reader && std::ranges::none_of(footprint, is_tainted)) continue;
    settle_reads(false, [&](const DeferredRead& deferred) {
      return deferred.serial == past.operation->serial &&
             std::ranges::any_of(
                 tainted, [&](const Touch* source) { return reaches(*source, deferred.bytes); });
    });
    for (const Touch& touch : footprint) {
      if (touch.writes) tainted.push_back(&touch);
    }
  }
}

// So that later reads of its copies of undefined values are no new faults.
void StreamRaces::define_results(const OrderedOperation& reader) {
  for (const Touch& touch : reader.footprint()) {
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
void StreamRaces::forget_repeated(const OrderedOperation& operation) {
  if (!deferred_.empty()) return;
  const auto kernel_of = [](const StreamOperation& one) {
    return one.launch == nullptr ? nullptr : one.launch->kernel;
  };
  const auto recent = history_.end() - std::min<std::ptrdiff_t>(std::ssize(history_), kRecent);
  const auto repeated = std::find_if(recent, history_.end(), [&](const Past& past) {
    return past.operation->stream == operation.stream &&
           kernel_of(*past.operation) == kernel_of(operation) &&
           std::ranges::equal(operation.footprint(), past.operation->footprint(), touch_alike);
  });
  if (repeated == history_.end()) return;
  forget(*repeated);
  history_.erase(repeated);
}

void StreamRaces::forget(const Past& past) {
  for (const auto& values : past.written) bytes_kept_ -= values.size();
  if (past.number < unindexed_) stale_entries_ += past.index_entries;
  past.operation->drop_footprint();
}

StreamRaces::Past StreamRaces::remember(const std::shared_ptr<OrderedOperation>& operation) {
  Past past{operation, {}, remembered_++};
  for (const Touch& touch : operation->footprint()) {
    std::vector<std::byte>& values = past.written.emplace_back();
    if (!touch.writes || touch.strong || touch.allocation->freed || !stores_values(*operation))
      continue;
    u64 size = 0;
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

void StreamRaces::defer_uninitialized_read(u64 serial, const machine::Subject& bytes,
                                           std::function<void(bool)> settle) {
  if (history_.empty() || bytes.allocation == nullptr) {
    settle(true);
  } else {
    deferred_.push_back({serial, bytes, std::move(settle)});
  }
}

void StreamRaces::settle_reads(bool stands, const std::function<bool(const DeferredRead&)>& test) {
  std::erase_if(deferred_, [&](const DeferredRead& deferred) {
    const bool is_settled = test(deferred);
    if (is_settled) deferred.settle(stands);
    return is_settled;
  });
}

void StreamRaces::prune(u64 oldest_pending) {
  u64 oldest_kept = oldest_pending;
  std::erase_if(history_, [&](const Past& past) {
    if (!past.operation->was_awaited_before(oldest_pending)) {
      oldest_kept = std::min(oldest_kept, past.operation->serial);
      return false;
    }
    forget(past);
    return true;
  });
  flags_.prune(oldest_kept);
  settle_reads(true, [&](const DeferredRead& deferred) { return deferred.serial < oldest_kept; });
}

void StreamRaces::flush() {
  for (const DeferredRead& deferred : std::exchange(deferred_, {})) deferred.settle(true);
}

}  // namespace gridlock::check
