#include "check/streams/host_races.h"

#include <algorithm>
#include <bit>

#include "check/streams/overlap.h"

namespace gridlock::check {
namespace {

using memory::Address;
using memory::Range;
using memory::Touch;
using Sample = memory::FlagOrder::Sample;

// Until then the work waits, so that a poll can be told from one early look at a result.
constexpr std::size_t kAccessesBeforeRunning = 16;
constexpr unsigned kPollRepeats = 2;
constexpr unsigned kMostSamplesOfOneAccess = 256;

bool may_read(const HostRaces::Access& access) { return !access.writes || access.locked; }

Range addresses_of(const HostRaces::Access& access) {
  return {access.address, access.address + access.size};
}

std::optional<Range> shared_bytes(const Touch& touch, const HostRaces::Access& access) {
  const Address base = touch.allocation->address, end = access.address + access.size;
  if (access.size == 0 || end <= base) return std::nullopt;
  const Range bytes{std::max(access.address, base) - base, end - base};
  return first_overlap(touch.ranges, {&bytes, 1});
}

bool observes(const OrderedOperation& operation, const HostRaces::Access& access) {
  return HostRaces::may_be_flag(access) &&
         std::ranges::any_of(operation.footprint(), [&](const Touch& touch) {
           return touch.observes && shared_bytes(touch, access);
         });
}

}  // namespace

bool HostRaces::may_be_flag(const Access& access) {
  return access.instruction != 0 && access.size <= 8 && std::has_single_bit(access.size) &&
         access.address % access.size == 0;
}

std::vector<HostRaces::Overlap> HostRaces::overlaps(const OrderedOperation& operation,
                                                    const Access& access) {
  std::vector<Overlap> found;
  for (const Touch& touch : operation.footprint()) {
    if (!touch.writes && !access.writes) continue;
    if (const auto bytes = shared_bytes(touch, access)) found.push_back({&touch, *bytes});
  }
  return found;
}

// An atomic of the GPU's scope doesn't hold the host, and a copy is not atomic. But working
// programs signal with both, so they pass where one side plainly waits for the other.
bool HostRaces::is_flag(const OrderedOperation& operation, const Touch& touch,
                        const Access& access) const {
  if (!may_be_flag(access)) return false;
  const bool polls = !access.writes && is_poll(access);
  if (operation.launch == nullptr) return polls;
  const memory::Footprint& footprint = operation.footprint();
  return touch.system_wide ||
         (touch.strong &&
          (polls || touch.polls ||
           (!access.writes && between_queries_.contains(access.instruction)) ||
           !flags_within(footprint.flags_released_to_system, addresses_of(access)).empty()));
}

// Whether the access read a flag that the operation wrote.
bool HostRaces::read_flags(const OrderedOperation& operation, const Access& access, Time time) {
  const auto is_read = [&](const Touch& touch) {
    return touch.writes && shared_bytes(touch, access) && is_flag(operation, touch, access);
  };
  if (!may_read(access) || std::ranges::none_of(operation.footprint(), is_read)) return false;
  Flags& flags = flags_[operation.serial];
  if (!flags.first_read.emplace(access.address, time).second) return true;
  for (const Address flag :
       flags_within(operation.footprint().flags_released_to_system, addresses_of(access))) {
    flags.acquired.push_back(flag);
    flags.acquired_at.push_back(time);
  }
  return true;
}

bool HostRaces::are_both_atomic(const OrderedOperation& operation, const Touch& touch,
                                const Access& access) {
  // A write precedes whatever follows a read that observed it.
  if (access.writes && !touch.strong) return observes(operation, access);
  if (!is_flag(operation, touch, access)) return false;
  // A store into a word that the kernel only writes or counts in may be lost, or lose a count.
  return may_read(access) || !touch.writes || observes(operation, access) ||
         flags_[operation.serial].first_read.contains(access.address);
}

bool HostRaces::is_ordered(const OrderedOperation& operation, const Overlap& overlap, Time time) {
  const auto found = flags_.find(operation.serial);
  if (found == flags_.end()) return false;
  const Flags& flags = found->second;
  const Touch& touch = *overlap.touch;
  const auto count = [](const std::vector<Time>& times, auto test) {
    return static_cast<std::size_t>(std::ranges::partition_point(times, test) - times.begin());
  };
  const std::span acquired(flags.acquired.data(),
                           count(flags.acquired_at, [&](Time at) { return at < time; }));
  const std::span released(flags.released.data(),
                           count(flags.released_at, [&](Time at) { return at > time; }));
  // As within a launch, a volatile read after a poll is no error.
  if (touch.strong && !released.empty()) return true;
  if (!touch.order || (acquired.empty() && released.empty())) return false;
  FlagSearch search;
  unsigned samples = 0;
  bool is_ordered = true;
  any_sample_within(touch, overlap.bytes, [&](const Sample& sample) {
    is_ordered = search.any_of(acquired, [&](Address flag) {
      return touch.order->is_released_to_system(sample, flag,
                                                history_.last_read_before(flag, time));
    }) || search.any_of(released, [&](Address flag) {
      return touch.order->has_acquired(sample, flag, history_.first_write_after(flag, time));
    });
    return !is_ordered || ++samples == kMostSamplesOfOneAccess;
  });
  return is_ordered;
}

// True unless the race is suppressed.
bool HostRaces::report(const OrderedOperation& operation, const Overlap& overlap,
                       const Access& access) {
  const Touch& touch = *overlap.touch;
  const std::tuple pair{access.instruction, operation.serial, touch.location.line};
  if (suppressed_.contains(pair)) return false;
  Conflict conflict{access_by(operation, touch.location, touch.writes),
                    access_by_host(access.line ? access.line() : Location{}, access.writes)};
  // Pageable memory is no allocation of the device's.
  if (touch.allocation->address != 0) {
    conflict.subject =
        machine::Subject::in(*touch.allocation, static_cast<s64>(overlap.bytes.begin), 0);
  }
  const auto flags = flags_.find(operation.serial);
  conflict.follows_flag = flags != flags_.end() && !flags->second.first_read.empty();
  conflict.precedes_flag = flags != flags_.end() && !flags->second.released.empty();
  sink_.report(conflict);
  if (!sink_.is_suppressed(conflict)) return true;
  suppressed_.insert(pair);
  return false;
}

void HostRaces::begin_access(const Access& access, u64 next_serial, bool keeps) {
  history_.tick(access.writes);
  if (may_be_flag(access)) {
    if (may_read(access)) history_.add_read(addresses_of(access));
    if (access.writes) history_.add_write(addresses_of(access));
  }
  is_repeat_ = false;
  if (!keeps) return;
  const auto [entry, is_new] =
      log_index_.try_emplace({access.instruction, access.address, next_serial}, log_.size());
  last_logged_serial_ = std::max(last_logged_serial_, next_serial);
  if (is_new) return log_.push_back({access, next_serial, now(), now()});
  Logged& same = log_[entry->second];
  same.last = now();
  is_repeat_ = ++same.repeats >= kPollRepeats;
  if (is_repeat_ && may_read(access)) polls_.insert(access.instruction);
}

bool HostRaces::wants_work_run() const {
  return is_repeat_ || log_.size() >= kAccessesBeforeRunning;
}

HostRaces::Verdict HostRaces::compare(const Access& access, const OrderedOperation& ended,
                                      bool has_raced) {
  Verdict verdict;
  const std::vector<Overlap> all = overlaps(ended, access);
  if (all.empty()) return verdict;
  verdict.saw_flag = read_flags(ended, access, now());
  verdict.raced = std::ranges::any_of(all, [&](const Overlap& overlap) {
    return !are_both_atomic(ended, *overlap.touch, access) && !is_ordered(ended, overlap, now()) &&
           (has_raced || reported_.contains(access.instruction) || report(ended, overlap, access));
  });
  return verdict;
}

bool HostRaces::has_acquired_all(const OrderedOperation& ended) {
  const Flags& flags = flags_[ended.serial];
  // A host that polls a flag for each tile is asked only now and then.
  const std::size_t seen = flags.acquired.size();
  if (seen != ended.footprint().flags_released_to_system.size() && !std::has_single_bit(seen)) {
    return false;
  }
  FlagSearch search;
  return std::ranges::all_of(ended.footprint(), [&](const Touch& touch) {
    if (touch.strong || !touch.allocation->host_visible()) return true;
    return touch.order && std::ranges::all_of(touch.order->samples(), [&](const Sample& sample) {
             return search.any_of(flags.acquired, [&](Address flag) {
               return touch.order->is_released_to_system(
                   sample, flag, history_.last_read_before(flag, now() + 1));
             });
           });
  });
}

HostRaces::Verdict HostRaces::compare_log(const OrderedOperation& ended, Time ordered_until,
                                          Time started_at) {
  Verdict verdict;
  std::vector<const Logged*> concurrent, setters;
  std::vector<std::pair<Time, const Logged*>> readers;
  for (const Logged& logged : log_) {
    if (logged.next_serial <= ended.serial) continue;
    if (logged.access.writes && observes(ended, logged.access)) setters.push_back(&logged);
    if (logged.last > started_at) readers.emplace_back(std::max(logged.first, started_at), &logged);
    const Access& access = logged.access;
    if (access.function_serial != 0 &&
        ended.clock().covers(access.function_stream, access.function_serial))
      continue;
    if (logged.last > ordered_until) concurrent.push_back(&logged);
  }
  for (const auto& [time, logged] : readers)
    verdict.saw_flag |= read_flags(ended, logged->access, time);
  std::ranges::sort(setters, std::greater(), &Logged::last);
  for (const Logged* const logged : setters) {
    flags_[ended.serial].released.push_back(logged->access.address);
    flags_[ended.serial].released_at.push_back(logged->last);
    verdict.set_flag_at = std::max(verdict.set_flag_at, logged->last);
    verdict.set_flag_before = std::max(verdict.set_flag_before, logged->next_serial);
  }
  for (const Logged* const logged : concurrent) {
    for (const Overlap& overlap : overlaps(ended, logged->access)) {
      verdict.overlapped = true;
      if (reported_.contains(logged->access.instruction)) break;
      const bool first_is_ordered =
          logged->first <= ordered_until || is_ordered(ended, overlap, logged->first);
      if (are_both_atomic(ended, *overlap.touch, logged->access) ||
          (first_is_ordered && is_ordered(ended, overlap, logged->last)) ||
          !report(ended, overlap, logged->access)) {
        continue;
      }
      reported_.insert(logged->access.instruction);
      verdict.raced = true;
      return verdict;
    }
  }
  return verdict;
}

void HostRaces::on_query() {
  for (std::size_t i = logged_before_query_.value_or(log_.size()); i < log_.size(); ++i) {
    between_queries_.insert(log_[i].access.instruction);
  }
  logged_before_query_ = log_.size();
}

void HostRaces::clear_log() {
  logged_before_query_.reset();
  log_.clear();
  log_index_.clear();
  last_logged_serial_ = 0;
}

void HostRaces::prune(u64 oldest) {
  flags_.erase(flags_.begin(), flags_.lower_bound(oldest));
  std::erase_if(suppressed_, [&](const auto& pair) { return std::get<1>(pair) < oldest; });
  if (!log_.empty()) return;
  reported_.clear();
  if (flags_.empty()) history_.forget_accesses();
}

}  // namespace gridlock::check
