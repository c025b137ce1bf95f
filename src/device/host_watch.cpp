#include "device/host_watch.h"

#include <algorithm>
#include <utility>

#include "device/transfers.h"

namespace gridlock::device {
namespace {

using memory::Touch;

// Each costs two signals. Past this many between two waits, the work in flight goes unwatched.
constexpr unsigned kMostFaults = 20'000;

check::HostRaces::Access with_line(const host::Access& access, const host::Stack& stack) {
  return {access.address,     access.size,   access.writes,
          access.instruction, access.locked, [stack] { return stack.resolve(); }};
}

// Calls visit(begin, end) for the memory that a transfer reaches through the program's own view.
template <class Visit>
void for_program_memory(const Work& work, const DeviceMemory& memory, Visit visit) {
  const auto* const copy = work.as<Copy>();
  for (std::size_t i = 0; i < work.allocations.size(); ++i) {
    const memory::Allocation* const allocation = work.allocations[i];
    if (allocation == nullptr && copy != nullptr) {
      const Place& place = i == 0 ? copy->to : copy->from;
      visit(place.address, place.address + place.span(copy->extent));
    } else if (allocation != nullptr && allocation->host_visible() &&
               !memory.is_in_arena(allocation->address)) {
      visit(allocation->address, allocation->address + allocation->size);
    }
  }
}

// A copy as the host's accesses see it, with the pageable memory that it borrows.
class Borrower final : public OrderedWork {
 public:
  explicit Borrower(Work& work) : OrderedWork(work), touches_(borrowed_by(work)) {}
  const memory::Footprint& footprint() const override { return touches_; }

 private:
  memory::Footprint touches_;
};

bool borrows(const Work& work) {
  const auto* const copy = work.as<Copy>();
  return copy != nullptr && copy->borrows_pageable &&
         (work.allocations[0] == nullptr || work.allocations[1] == nullptr);
}

}  // namespace

HostWatch::HostWatch(DeviceMemory& memory, WorkQueue& queue, report::Recorder& recorder,
                     std::function<void()> arm)
    : memory_(memory),
      queue_(queue),
      recorder_(recorder),
      watched_(memory, std::move(arm)),
      reach_(memory),
      conflicts_(recorder),
      races_(conflicts_) {}

void HostWatch::on_submitted(const Event& work) {
  reach_.on_submitted(*work);
  if (const auto* const function = work->as<HostFunction>();
      function && function->effects.may_wait) {
    add_gate(*work);
  }
  if (borrows(*work)) {
    has_borrowed_ = true;
    watched_.note_stack();
    // An earlier read may have it for its target, and it is then that read which changes it.
    const Copy& copy = *work->as<Copy>();
    if (!watched_.guard().guards(copy.from.address,
                                 copy.from.address + copy.from.span(copy.extent))) {
      borrowed_.on_submitted(work);
    }
  }
  watch(*work);
}

bool HostWatch::is_behind_gate(const Work& work) const {
  // A stream's first gate decides.
  for (auto gate = gates_.begin(); gate != gates_.end();
       gate = gates_.lower_bound({gate->first + 1, 0})) {
    if (work.clock.covers(gate->first, gate->second)) return true;
  }
  return false;
}

void HostWatch::open_gate(const Work& gate) {
  queue_.release_after(gate, races_.now());
  gates_.erase({gate.stream, gate.serial});
}

void HostWatch::watch_launch(const machine::Launch& launch) {
  watched_.add_all_managed();
  std::vector<const memory::Allocation*> pinned = reach_.in_arguments(launch);
  pinned.insert(pinned.end(), reach_.in_tables().begin(), reach_.in_tables().end());
  std::ranges::sort(pinned);
  pinned.erase(std::unique(pinned.begin(), pinned.end()), pinned.end());
  for (const memory::Allocation* const one : pinned) watched_.add(*one, {0, one->size}, true);
  may_miss_polls_ |= pinned.size() < memory_.pinned_count();
}

void HostWatch::watch(const Work& work) {
  if (!(memory_.has_host_visible() || has_borrowed_) || !work.uses_memory()) return;
  const bool is_pending = !work.status.has_ended;
  if (suspensions_ > 0 || work.unwatched || (is_pending && is_behind_gate(work))) {
    may_miss_polls_ |= is_pending && memory_.has_host_visible();
    return;
  }
  may_miss_polls_ |= is_pending && memory_.has_foreign();
  if (borrows(work)) watched_.add(borrowed_by(work));
  if (!is_pending) {
    watched_.add(work.footprint);
  } else if (const auto* action = work.as<KernelLaunch>()) {
    watch_launch(action->launch);
  } else if (std::any_of(work.allocations.begin(), work.allocations.end(),
                         [](auto* one) { return one != nullptr && one->host_visible(); })) {
    watched_.add(footprint_of_transfer(work));
  }
}

void HostWatch::refresh() {
  faults_ = 0;
  may_miss_polls_ = false;
  if (queue_.pending().empty()) races_.clear_log();
  std::erase_if(listeners_, [&](const Event& listener) {
    if (!listener->is_known() && listener->heard_from > queue_.next_serial()) return false;
    for (Work* const work : queue_.in_flight()) work->unwatched |= work->is_in(listener->heard);
    return true;
  });
  if (!memory_.has_host_visible() && !has_borrowed_) return watched_.clear();
  std::uint64_t oldest = queue_.next_serial();
  watched_.replace([&] {
    if (suspensions_ == 0) watched_.add(undefined_.awaited_bytes());
    for (const Work* work : queue_.in_flight()) {
      watch(*work);
      oldest = std::min(oldest, work->serial);
    }
  });
  races_.prune(oldest);
}

void HostWatch::suspend() {
  ++suspensions_;
  undefined_.give_up_on_host();
  watched_.clear();
  if (!is_stalled_) return;
  for (const Event& work : running_) work->has_unseen_flags = true;
}

void HostWatch::resume() {
  --suspensions_;
  refresh();
}

void HostWatch::unwatch_all() {
  for (Work* work : queue_.in_flight()) work->unwatched = work->has_unseen_flags = true;
  races_.clear_log();
  refresh();
}

// What the host submits from now on is taken to follow all of the work. Its own accesses follow
// only what the flag released.
void HostWatch::hear_from(Work& work) {
  queue_.learn_start(work);
  work.heard_from = std::min(work.heard_from, queue_.next_serial());
}

// True if less needs watching now.
bool HostWatch::compare_with_ended_work(const Access& access, std::uint64_t next_serial,
                                        const Clock& follows) {
  std::vector<Work*> signallers;
  std::vector<Work*> ended = queue_.in_flight();
  std::erase_if(ended, [&](const Work* work) {
    return work->unwatched || !work->status.has_ended || work->serial >= next_serial ||
           work->is_in(follows);
  });
  // The latest first: a flag that it set orders what came before it, such as the flag's clearing.
  std::ranges::sort(ended, std::greater(), &Work::serial);
  bool raced = false;
  for (Work* const work : ended) {
    const auto precedes = [&](const Work* signaller) { return work->is_in(signaller->clock); };
    if (std::ranges::any_of(signallers, precedes)) continue;
    auto verdict = races_.compare(access, OrderedWork(*work), raced);
    if (borrows(*work) && !verdict.raced)
      verdict.raced = races_.compare(access, Borrower(*work), raced).raced;
    if (verdict.raced) raced = work->unwatched = true;
    if (verdict.saw_flag) signallers.push_back(work);
  }
  const std::size_t in_flight = queue_.in_flight_count();
  bool is_done = false;
  for (Work* const work : signallers) {
    const bool is_new = work->heard_from > queue_.next_serial();
    hear_from(*work);
    work->unwatched |= work->kernel() == nullptr || races_.has_acquired_all(OrderedWork(*work));
    is_done |= is_new || work->unwatched;
  }
  return raced || is_done || queue_.in_flight_count() != in_flight;
}

void HostWatch::look_for_undefined(const host::Access& access) {
  // With work in flight, the bytes may be about to change, and a read of them is a race.
  if (!access.writes && queue_.in_flight_count() != 0) return;
  const memory::Range addresses{access.address, access.address + access.size};
  for (const report::Finding& finding : undefined_.touched_by_host(addresses, access.writes))
    recorder_.finding(finding);
  if (!undefined_.awaits_host()) refresh();
}

bool HostWatch::observe(const host::Access& fault, const host::Stack& stack,
                        std::uint64_t next_serial) {
  if (undefined_.awaits_host()) look_for_undefined(fault);
  const Access access = with_line(fault, stack);
  const bool has_pending = !queue_.pending().empty();
  races_.begin_access(access, next_serial, has_pending);
  // How often a poll goes round is a matter of timing.
  if (!races_.is_repeat() && ++faults_ > kMostFaults) {
    recorder_.note(wording::kHostAccessesUnchecked);
    unwatch_all();
    return true;
  }
  // Whether the word is a flag is known only when the kernel has ended.
  if (is_stalled_ && !fault.writes) {
    for (const Event& work : running_) {
      if (work->heard_from > queue_.next_serial() && races_.may_be_flag(access)) hear_from(*work);
    }
  }
  if (compare_with_ended_work(access, next_serial)) refresh();
  return has_pending && races_.wants_work_run();
}

void HostWatch::observe_again(const host::Access& fault, const host::Stack& stack) {
  const Access access = with_line(fault, stack);
  races_.begin_access(access, queue_.next_serial(), !queue_.pending().empty());
  if (compare_with_ended_work(access, queue_.next_serial())) refresh();
}

void HostWatch::before_launches(std::span<const Event> launches, bool host_runs) {
  running_.assign(launches.begin(), launches.end());
  // Memory that the program pinned itself has no second view for the machine.
  is_lifted_for_launches_ = memory_.has_foreign();
  if (is_lifted_for_launches_) suspend();
  // Only a kernel that stalls lets the host's accesses through before it has ended.
  const auto may_stall = [](const Event& work) { return work->kernel()->synchronizes; };
  host_may_access_ =
      host_runs && memory_.has_host_visible() && std::ranges::any_of(launches, may_stall);
  for (const Event& work : launches) {
    if (!work->started_at_host_time) work->started_at_host_time = races_.now();
    work->has_unseen_flags |= host_runs && suspensions_ > 0;
  }
}

void HostWatch::on_stall() {
  is_stalled_ = true;
  for (const Event& work : running_) work->has_unseen_flags |= suspensions_ > 0;
}

void HostWatch::after_launches() {
  running_.clear();
  is_stalled_ = host_may_access_ = false;
  // The guards are put back before the host next runs.
  if (std::exchange(is_lifted_for_launches_, false)) --suspensions_;
}

void HostWatch::before_transfer(Work& work) {
  for_program_memory(work, memory_,
                     [&](Address begin, Address end) { watched_.guard().lift(begin, end); });
  if (work.as<Copy>() == nullptr || !has_borrowed_) return;
  const BorrowedMemory::State state = borrowed_.take_back(work);
  work.only_checked |= state == BorrowedMemory::State::kUnmapped;
  if (!borrows(work) || work.unwatched) return;
  const Borrower copy(work);
  const auto verdict = races_.compare_log(copy, work.follows_host_until, races_.now());
  work.unwatched = verdict.raced;
  if (verdict.overlapped || state == BorrowedMemory::State::kIntact) return;
  conflicts_.report({check::access_by(copy, {}, work.allocations[0] == nullptr),
                     check::access_by_host({}, true)});
  work.unwatched = true;
}

void HostWatch::after_transfer(const Work& work) {
  for_program_memory(work, memory_,
                     [&](Address begin, Address end) { watched_.guard().close(begin, end); });
}

void HostWatch::lift_for_host_function(const Work& function, const host::Access& fault,
                                       const host::Stack& stack) {
  Access access = with_line(fault, stack);
  access.function_stream = function.stream;
  access.function_serial = function.serial;
  races_.begin_access(access, queue_.next_serial(), true);
  compare_with_ended_work(access, queue_.next_serial(), function.clock);
  if (!std::exchange(is_lifted_for_function_, true)) suspend();
}

void HostWatch::guard_beside_host_function() {
  if (std::exchange(is_lifted_for_function_, false)) resume();
}

void HostWatch::after_host_function(const Work& work) {
  const bool was_lifted = std::exchange(is_lifted_for_function_, false);
  if (was_lifted) --suspensions_;
  if (was_lifted || work.as<HostFunction>()->effects.may_wait) refresh();
}

bool HostWatch::needs_footprint(const Work& work) const {
  return host_may_access_ ||
         (memory_.has_host_visible() && queue_.has_host_function_beside(work)) ||
         undefined_.awaits_host() || (!work.unwatched && races_.has_accesses_after(work.serial));
}

bool HostWatch::has_unobserved_flag(const Work& work) {
  const machine::Launch& launch = work.as<KernelLaunch>()->launch;
  return std::ranges::any_of(work.footprint, [&](const Touch& touch) {
    if (!touch.strong || !touch.allocation->host_visible() ||
        !(touch.system_wide || touch.polls || touch.order))
      return false;
    return work.has_unseen_flags || !reach_.covers(*touch.allocation, launch) ||
           !watched_.can_guard(*touch.allocation,
                               {touch.ranges.front().begin, touch.ranges.back().end});
  });
}

void HostWatch::check(Work& work) {
  undefined_.overwrite(work.footprint);
  if (work.kernel() != nullptr && !work.checked.value_or(false)) undefined_.give_up_on_host();
  if (const auto* const action = work.as<KernelLaunch>()) {
    work.has_unseen_flags = has_unobserved_flag(work);
    for (const Touch& touch : work.footprint) reach_.on_touched(*touch.allocation, action->launch);
    if (work.has_unseen_flags) return queue_.release_after(work, races_.now());
  }
  if (work.unwatched || !races_.has_accesses_after(work.serial)) return;
  const auto verdict = races_.compare_log(OrderedWork(work), work.follows_host_until,
                                          work.started_at_host_time.value_or(races_.now()));
  work.unwatched = verdict.raced;
  if (verdict.saw_flag) hear_from(work);
  if (verdict.set_flag_at != 0)
    queue_.release_after(work, verdict.set_flag_before, verdict.set_flag_at);
}

void HostWatch::note_listener(const Event& work) {
  if (!work->heard.empty() && (memory_.has_host_visible() || has_borrowed_))
    listeners_.push_back(work);
}

void HostWatch::on_ended(Work& work) {
  if (work.kernel() != nullptr && work.has_unseen_flags) queue_.learn(work.clock);
}

}  // namespace gridlock::device
