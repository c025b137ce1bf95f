#include "device/host_watch.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "device/findings.h"
#include "device/overlap.h"
#include "device/transfers.h"

namespace gridlock::device {
namespace {

using memory::Range;
using memory::Touch;

// Until then the work waits, so that a poll can be told from one early look at a result.
constexpr std::size_t kAccessesBeforeRunning = 16;
constexpr std::size_t kMostLogged = 256;
constexpr unsigned kPollRepeats = 2;
// Each costs two signals. Past this many between two waits, the work in flight goes unwatched.
constexpr unsigned kMostSteps = 20'000;
// Each protected range is a mapping, of which a process has few.
constexpr std::size_t kMostRangesPerTouch = 64;

struct Conflict {
  const Touch* touch;
  std::uint64_t offset;
};

// A strong touch is preferred, since it may be a flag.
std::optional<Conflict> find_conflict(const Work& work, const host::Access& access) {
  std::optional<Conflict> found;
  for (const Touch& touch : work.footprint) {
    const Address base = touch.allocation->address, end = access.address + access.size;
    if ((!touch.writes && !access.writes) || access.size == 0 || end <= base) continue;
    const Range bytes{std::max(access.address, base) - base, end - base};
    const std::optional<Range> shared = first_overlap(touch.ranges, {&bytes, 1});
    if (shared && (!found || touch.strong)) found = Conflict{&touch, shared->begin};
  }
  return found;
}

}  // namespace

HostWatch::HostWatch(DeviceMemory& memory, WorkQueue& queue, report::Recorder& recorder,
                     std::function<void()> arm)
    : memory_(memory), queue_(queue), recorder_(recorder), arm_(std::move(arm)) {}

HostWatch::~HostWatch() { guard_.allow_all(); }

void HostWatch::arm() {
  may_guard_ = true;
  if (guard_.empty()) arm_();
}

void HostWatch::forbid(const memory::Allocation& allocation, Range range, bool reads_too) {
  Address begin = allocation.address + range.begin, end = allocation.address + range.end;
  if (!memory_.is_in_arena(begin)) {
    // The program's own memory shares its outer pages with whatever lies beside it.
    const std::uint64_t page = host::PageGuard::page_size();
    begin = std::max(begin, (allocation.address + page - 1) / page * page);
    end = std::min(end, (allocation.address + allocation.size) / page * page);
    if (begin >= end) return;
  }
  arm();
  if (reads_too) {
    guard_.forbid_access(begin, end);
  } else {
    guard_.forbid_writes(begin, end);
  }
}

void HostWatch::watch_footprint(const memory::Footprint& footprint) {
  for (const Touch& touch : footprint) {
    if (!touch.allocation->host_visible() || touch.allocation->freed) continue;
    if (touch.ranges.size() > kMostRangesPerTouch) {
      forbid(*touch.allocation, {touch.ranges.front().begin, touch.ranges.back().end},
             touch.writes);
      continue;
    }
    for (const Range& range : touch.ranges) forbid(*touch.allocation, range, touch.writes);
  }
}

// Pinned memory is watched only if it is an argument: most is for copies, and in constant use.
void HostWatch::watch_launch(const machine::Launch& launch) {
  if (const HostArena& managed = memory_.managed(); !managed.empty()) {
    arm();
    guard_.forbid_access(managed.begin(), managed.end());
  }
  for (std::size_t at = 0; at + sizeof(Address) <= launch.arguments.size(); at += sizeof(Address)) {
    Address pointer = 0;
    std::memcpy(&pointer, &launch.arguments[at], sizeof pointer);
    const memory::Allocation* const allocation = memory_.space().find(pointer);
    if (allocation != nullptr && allocation->kind == memory::Allocation::Kind::kPinned) {
      forbid(*allocation, {0, allocation->size}, true);
    }
  }
}

void HostWatch::watch(const Work& work) {
  if (suspensions_ > 0 || !memory_.has_host_visible() || work.unwatched || !work.uses_memory()) {
    return;
  }
  if (work.status.has_ended) {
    watch_footprint(work.footprint);
  } else if (const auto* action = work.as<KernelLaunch>()) {
    watch_launch(action->launch);
  } else if (std::any_of(work.allocations.begin(), work.allocations.end(),
                         [](auto* one) { return one != nullptr && one->host_visible(); })) {
    watch_footprint(footprint_of_transfer(work));
  }
}

void HostWatch::refresh() {
  guard_.allow_all();
  steps_ = 0;
  if (queue_.pending().empty()) log_.clear();
  if (suspensions_ > 0 || !memory_.has_host_visible()) return;
  for (const Work* work : queue_.in_flight()) watch(*work);
}

void HostWatch::suspend() {
  ++suspensions_;
  guard_.allow_all();
}

void HostWatch::resume() {
  --suspensions_;
  refresh();
}

void HostWatch::unwatch_all() {
  for (Work* work : queue_.in_flight()) work->unwatched = true;
  log_.clear();
  refresh();
}

void HostWatch::trust_flags() {
  for (Work* work : queue_.in_flight()) work->talks_to_host = true;
  unwatch_all();
}

// True if less needs watching now.
bool HostWatch::check_against_ended_work(const host::Access& access) {
  Clock synchronized;
  bool raced = false;
  for (Work* work : queue_.in_flight()) {
    if (work->unwatched) continue;
    const std::optional<Conflict> conflict = find_conflict(*work, access);
    if (!conflict) continue;
    // A poll would succeed at once by now, so it can't be told from a single look.
    if (conflict->touch->strong) {
      queue_.join(synchronized, work->clock);
      continue;
    }
    work->unwatched = true;
    if (std::exchange(raced, true)) continue;
    recorder_.finding(host_race({*work, *conflict->touch},
                                host::Stack::capture_from(access.instruction).resolve(),
                                access.writes, conflict->offset));
  }
  queue_.learn(synchronized);
  return raced || !synchronized.entries().empty();
}

bool HostWatch::observe(const host::Access& access) {
  if (++steps_ > kMostSteps) {
    recorder_.note(
        "the host used pages that it shares with running work too often to follow; some of its "
        "accesses to managed or pinned memory were not checked");
    unwatch_all();
    return true;
  }
  if (check_against_ended_work(access)) refresh();
  if (queue_.pending().empty()) return false;

  const auto same = std::find_if(log_.begin(), log_.end(), [&](const Logged& logged) {
    return logged.access.instruction == access.instruction &&
           logged.access.address == access.address && logged.next_serial == queue_.next_serial();
  });
  if (same != log_.end()) return ++same->repeats >= kPollRepeats;
  if (log_.size() < kMostLogged) {
    log_.push_back({access, host::Stack::capture_from(access.instruction), queue_.next_serial()});
  }
  return log_.size() >= kAccessesBeforeRunning;
}

bool HostWatch::has_accesses_after(const Work& work) const {
  return !work.unwatched && !log_.empty() && log_.back().next_serial > work.serial;
}

void HostWatch::check(Work& work) {
  if (!has_accesses_after(work)) return;
  std::optional<std::pair<Logged*, Conflict>> race;
  for (Logged& logged : log_) {
    if (logged.next_serial <= work.serial) continue;
    const std::optional<Conflict> conflict = find_conflict(work, logged.access);
    if (!conflict) continue;
    const bool polled = logged.repeats >= kPollRepeats && !logged.access.writes;
    const bool is_flag = work.kernel() == nullptr
                             ? polled
                             : conflict->touch->strong && (polled || work.kernel()->synchronizes);
    if (is_flag) {
      work.talks_to_host = true;
      log_.clear();
      return;
    }
    if (!race) race = {&logged, *conflict};
  }
  if (!race) return;
  const auto& [logged, conflict] = *race;
  work.unwatched = true;
  recorder_.finding(host_race({work, *conflict.touch}, logged->stack.resolve(),
                              logged->access.writes, conflict.offset));
  // One early access gives one finding, however much work it was early for.
  const std::uintptr_t reported = logged->access.instruction;
  std::erase_if(log_, [&](const Logged& other) { return other.access.instruction == reported; });
}

}  // namespace gridlock::device
