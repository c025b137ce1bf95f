#include "device/host_watch.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "device/transfers.h"

namespace gridlock::device {
namespace {

using memory::Range;
using memory::Touch;
using Relation = check::HostRaces::Relation;

// Each costs two signals. Past this many between two waits, the work in flight goes unwatched.
constexpr unsigned kMostSteps = 20'000;
// Each protected range is a mapping, of which a process has few.
constexpr std::size_t kMostRangesPerTouch = 64;

memory::HostLine capture_line(const check::HostRaces::Access& access) {
  return [stack = host::Stack::capture_from(access.instruction)] { return stack.resolve(); };
}

}  // namespace

HostWatch::HostWatch(DeviceMemory& memory, WorkQueue& queue, report::Recorder& recorder,
                     std::function<void()> arm)
    : memory_(memory),
      queue_(queue),
      recorder_(recorder),
      arm_(std::move(arm)),
      conflicts_(recorder),
      races_(conflicts_, capture_line) {}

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
  if (queue_.pending().empty()) races_.clear();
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
  races_.clear();
  refresh();
}

void HostWatch::trust_flags() {
  for (Work* work : queue_.in_flight()) work->talks_to_host = true;
  unwatch_all();
}

// True if less needs watching now.
bool HostWatch::check_against_ended_work(const check::HostRaces::Access& access) {
  Clock synchronized;
  bool raced = false;
  for (Work* work : queue_.in_flight()) {
    if (work->unwatched || work->footprint.empty()) continue;
    const Relation relation = races_.compare(access, OrderedWork(*work), raced);
    if (relation == Relation::kSynchronized) queue_.join(synchronized, work->clock);
    if (relation == Relation::kRaced) raced = work->unwatched = true;
  }
  queue_.learn(synchronized);
  return raced || !synchronized.entries().empty();
}

bool HostWatch::observe(const host::Access& fault) {
  if (++steps_ > kMostSteps) {
    recorder_.note(wording::kHostAccessesUnchecked);
    unwatch_all();
    return true;
  }
  const check::HostRaces::Access access{fault.address, fault.size, fault.writes, fault.instruction};
  if (check_against_ended_work(access)) refresh();
  return !queue_.pending().empty() && races_.log(access, queue_.next_serial());
}

bool HostWatch::has_accesses_after(const Work& work) const {
  return !work.unwatched && races_.has_accesses_after(work.serial);
}

void HostWatch::check(Work& work) {
  if (!has_accesses_after(work)) return;
  const Relation relation = races_.compare_log(OrderedWork(work));
  if (relation == Relation::kSynchronized) work.talks_to_host = true;
  if (relation == Relation::kRaced) work.unwatched = true;
}

}  // namespace gridlock::device
