#include "check/streams/stream_races.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/invariant.h"
#include "check/streams/overlap.h"

namespace gridlock::check {
namespace {

using memory::Range;
using memory::Touch;

// Of written values, which are kept to tell two writes of the same value from a race.
constexpr std::uint64_t kMostBytesKeptOfOne = std::uint64_t{4} << 20;
constexpr std::uint64_t kMostBytesKept = std::uint64_t{128} << 20;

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

u32 device_of(const StreamOperation& operation) {
  return operation.launch != nullptr ? operation.launch->device : 0;
}

bool have_same_bytes(const Touch& a, const Touch& b) {
  return a.allocation == b.allocation &&
         std::ranges::equal(a.ranges, b.ranges, [](const Range& x, const Range& y) {
           return x.begin == y.begin && x.end == y.end;
         });
}

bool touch_alike(const Touch& a, const Touch& b) {
  return a.writes == b.writes && a.strong == b.strong && a.observes == b.observes &&
         a.system_wide == b.system_wide && have_same_bytes(a, b);
}

bool repeats(const memory::Footprint& later, const Touch& touch) {
  return std::ranges::any_of(later, [&](const Touch& own) { return touch_alike(own, touch); });
}

// For an operation that flags order after the touch: it overwrites the data, or passes the flag on.
bool takes_over(const memory::Footprint& later, const Touch& touch) {
  if (!touch.strong) {
    return std::ranges::any_of(later, [&](const Touch& own) {
      return own.writes && !own.strong && have_same_bytes(own, touch);
    });
  }
  const auto observes = [&](const Touch& own) {
    return own.observes && have_same_bytes(own, touch);
  };
  const auto is_acquirable = [&](const Range& range) {
    const memory::Address base = touch.allocation->address;
    return !flags_within(later.acquirable_flags, {base + range.begin, base + range.end}).empty();
  };
  return touch.writes && repeats(later, touch) && std::ranges::any_of(later, observes) &&
         std::ranges::any_of(touch.ranges, is_acquirable);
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

std::vector<StreamRaces::Past*> StreamRaces::rivals_of(const OrderedOperation& operation) {
  // A short history is quicker to go through, and most never get long.
  auto unindexed = std::ranges::lower_bound(history_, unindexed_, {}, &Past::number);
  for (; std::ssize(history_) > kShortHistory && unindexed != history_.end(); ++unindexed) {
    const OrderedOperation& past = *unindexed->operation;
    for (std::size_t i = 0; i < past.footprint().size(); ++i) {
      if (unindexed->successors[i] == nullptr)
        index_.add(unindexed->number, past.footprint()[i], device_of(past));
    }
    unindexed_ = unindexed->number + 1;
  }
  std::vector<Past*> rivals;
  bool precedes_any = false;
  const auto consider = [&](Past& past) {
    if (may_overlap(*past.operation, operation)) rivals.push_back(&past);
    precedes_any |= operation.precedes(*past.operation);
  };
  for (const u64 number :
       index_.rivals_of(operation.footprint(), device_of(operation), operation.was_postponed)) {
    const auto past = std::ranges::lower_bound(history_, number, {}, &Past::number);
    GRIDLOCK_INVARIANT(past != history_.end() && past->number == number);
    consider(*past);
  }
  std::for_each(unindexed, history_.end(), consider);
  if (!precedes_any) return rivals;
  // It need not precede what that one stands for.
  std::vector<Past*> all;
  std::ranges::set_union(rivals, superseded_rivals_of(operation), std::back_inserter(all));
  return all;
}

std::vector<StreamRaces::Past*> StreamRaces::superseded_rivals_of(
    const OrderedOperation& operation) {
  std::vector<Past*> rivals;
  for (Past& past : history_) {
    if (std::ranges::count(past.successors, nullptr) != std::ssize(past.successors) &&
        may_overlap(*past.operation, operation))
      rivals.push_back(&past);
  }
  return rivals;
}

void StreamRaces::check(std::span<const std::shared_ptr<OrderedOperation>> group) {
  std::vector<std::vector<Past*>> rivals;
  for (const auto& operation : group) {
    for (Past* const past : rivals.emplace_back(rivals_of(*operation))) link(*past, operation);
  }
  flags_.consider_each_other(group);
  for (std::size_t i = 0; i < group.size(); ++i) {
    if (compare_with_all(rivals[i], *group[i])) rivals[i].clear();
  }
  // Otherwise each of many streams that take one lock would be compared with all before it.
  for (std::size_t i = 0; i < group.size(); ++i) {
    for (Past* const past : rivals[i]) {
      if (!on_different_devices(*past->operation, *group[i]))
        supersede(*past, group[i], takes_over);
    }
  }
  for (const auto& operation : group) {
    if (operation->footprint().empty()) continue;
    forget_repeated(*operation);
    supersede_in_stream(operation);
    history_.push_back(remember(operation));
  }
}

void StreamRaces::link(Past& writer, const std::shared_ptr<OrderedOperation>& reader) {
  const memory::Footprint& touches = writer.operation->footprint();
  for (std::size_t i = 0; i < touches.size(); ++i) {
    const bool may_be_flag = touches[i].writes && (touches[i].strong || reader->was_postponed);
    const auto& successor = writer.successors[i];
    if (may_be_flag && (successor == nullptr || reader->precedes(*successor)))
      return flags_.consider(*writer.operation, writer.clocks, reader);
  }
}

bool StreamRaces::compare_with_all(std::span<Past* const> rivals, const OrderedOperation& later) {
  ReportedByAllocation reported;
  bool is_unordered = false;
  for (auto past = rivals.rbegin(); past != rivals.rend(); ++past)
    is_unordered |= compare(**past, later, reported);
  if (!is_unordered) return false;
  // What those stand for may have written other values, or read what was undefined.
  const std::vector<Past*> others = superseded_rivals_of(later);
  for (auto past = others.rbegin(); past != others.rend(); ++past) {
    if (!std::ranges::binary_search(rivals, *past)) compare(**past, later, reported);
  }
  return true;
}

bool StreamRaces::compare(const Past& past, const OrderedOperation& later,
                          ReportedByAllocation& reported) {
  const OrderedOperation& earlier = *past.operation;
  const memory::Footprint& others = earlier.footprint();
  const bool only_early_accesses = later.starts_beside(earlier);
  bool is_unordered = false;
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
        is_unordered = true;
        continue;
      }
      // The flag that it waited for.
      if (touch.uses_value && other.writes && later.was_postponed && !lacks_system_scope) continue;
      if (!lacks_system_scope || !touch.observes)
        bytes = flags_.unordered_bytes(earlier, other, later, touch, *bytes);
      if (!bytes) continue;
      is_unordered = true;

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
  return is_unordered;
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
  const std::span<Past> pasts = recent();
  const auto repeated = std::ranges::find_if(pasts, [&](const Past& past) {
    return past.operation->stream == operation.stream &&
           kernel_of(*past.operation) == kernel_of(operation) &&
           std::ranges::equal(operation.footprint(), past.operation->footprint(), touch_alike);
  });
  if (repeated == pasts.end()) return;
  forget(*repeated);
  history_.erase(history_.end() - (pasts.end() - repeated));
}

// Launches that each have their own data may still share a counter or a buffer, and would all be
// rivals.
void StreamRaces::supersede_in_stream(const std::shared_ptr<OrderedOperation>& operation) {
  for (Past& past : recent()) {
    if (past.operation->stream == operation->stream) supersede(past, operation, repeats);
  }
}

void StreamRaces::supersede(Past& past, const std::shared_ptr<OrderedOperation>& operation,
                            StandsFor stands_for) {
  // A kernel may touch thousands of small allocations.
  constexpr std::size_t kMostTouches = 64;
  if (operation->footprint().size() > kMostTouches) return;
  const memory::Footprint& touches = past.operation->footprint();
  for (std::size_t i = 0; i < std::min(touches.size(), kMostTouches); ++i) {
    if (past.successors[i] != nullptr || !stands_for(operation->footprint(), touches[i])) continue;
    past.successors[i] = operation;
    if (past.number < unindexed_)
      index_.remove(past.number, touches[i], device_of(*past.operation));
  }
}

void StreamRaces::forget(const Past& past) {
  for (const auto& values : past.written) bytes_kept_ -= values.size();
  if (past.number < unindexed_) {
    for (const Touch& touch : past.operation->footprint())
      index_.remove(past.number, touch, device_of(*past.operation));
  }
  past.operation->drop_footprint();
}

StreamRaces::Past StreamRaces::remember(const std::shared_ptr<OrderedOperation>& operation) {
  Past past{operation, {}, remembered_++};
  past.successors.resize(operation->footprint().size());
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
  if (history_.empty()) index_ = {};
  flags_.prune(oldest_kept);
  settle_reads(true, [&](const DeferredRead& deferred) { return deferred.serial < oldest_kept; });
}

void StreamRaces::flush() {
  for (const DeferredRead& deferred : std::exchange(deferred_, {})) deferred.settle(true);
}

}  // namespace gridlock::check
