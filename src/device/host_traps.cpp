#include "device/host_traps.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>
#include <utility>

#include "device/scheduler.h"
#include "host/redirection.h"

namespace gridlock::device {
namespace {

using memory::Allocation;

// How this thread's current instruction was let into each page: past it, or else by opening it.
struct Step {
  struct Page {
    Address address;
    std::optional<host::Redirection> redirection;
  };
  std::array<Page, 16> pages;
  std::size_t count;
  bool holds_lock;
};
thread_local Step step;

// Each step costs a signal. Between two calls a thread gets the first number, and all get the
// second.
constexpr std::uint64_t kMostStepsBetweenCalls = 40'000;
constexpr std::uint64_t kMostSteps = 120'000;
constexpr unsigned kRepeatsPassedOn = 2;
thread_local std::uint64_t stepped_before_serial = 0;

// A fault on pageable memory that was not guarded, and how often guards had been lifted by then.
thread_local std::pair<Address, std::uint64_t> last_unguarded_fault;

}  // namespace

void HostTraps::observe(const host::Access& access, bool can_step) {
  const host::Stack stack = host::Stack::capture_from(access.instruction);
  scheduler_.notice_access(access.writes);
  const bool runs_work = watch_.observe(access, stack, queue_.next_serial()) || !can_step;
  if (runs_work && scheduler_.run_in_background()) watch_.observe_again(access, stack);
  scheduler_.watch_for_idle_host();
}

void HostTraps::take_stepped(const host::Stepped& stepped) {
  steps_ += stepped.steps;
  for (const host::SteppedAccess& one : stepped.accesses) {
    for (unsigned i = 0; i <= std::min(one.repeats, kRepeatsPassedOn); ++i) {
      watch_.observe(one.access, one.stack, stepped_before_serial);
    }
  }
}

bool HostTraps::handle_page_fault(Address address, void* context) {
  // The device's own code faults only where it stages a copy from beside watched bytes.
  const bool is_own_access = mutex_.is_held_by_this_thread();
  std::unique_lock lock(mutex_, std::defer_lock);
  if (!is_own_access) lock.lock();
  WatchedMemory& watched = watch_.memory();
  if (!watched.guard().guards(address, address + 1)) {
    // Another thread may have lifted the protection while this one waited for the lock.
    const Allocation* const allocation = memory_.space().find(address);
    const std::pair fault{address, watched.clearings()};
    const bool retries =
        memory_.is_in_arena(address) || (allocation && allocation->host_visible()) ||
        (watched.was_armed() && std::exchange(last_unguarded_fault, fault) != fault);
    // A copy out of watched memory has crashed on its target, so its step will never end.
    if (!retries && step.holds_lock) handle_step(context);
    return retries;
  }
  if (!is_own_access && scheduler_.is_calling_host_function()) {
    const host::Access access = host::faulting_access(address, context);
    watch_.lift_for_host_function(*scheduler_.current_host_function(), access,
                                  host::Stack::capture_from(access.instruction));
    return true;
  }

  const bool can_step = step.count < step.pages.size() && host::set_single_step(context, true);
  if (!is_own_access && step.count == 0) {
    observe(host::faulting_access(address, context), can_step);
  }
  std::optional<host::Redirection> redirection;
  if (can_step && memory_.is_in_arena(address)) {
    redirection =
        host::redirect(address, reinterpret_cast<Address>(memory_.device_view(address)), context);
  }
  if (can_step) step.pages[step.count++] = {address, redirection};
  if (!redirection) {
    host::PageGuard::open(address, address + 1);
  } else if (lock) {
    // Otherwise a kernel could set a flag after its read was observed, but before it is made.
    lock.release();
    step.holds_lock = true;
  }
  return true;
}

bool HostTraps::handle_step(void* context) {
  if (step.count == 0) return host::continue_stepping(context);
  std::unique_lock lock = std::exchange(step.holds_lock, false)
                              ? std::unique_lock(mutex_, std::adopt_lock)
                              : std::unique_lock(mutex_, std::defer_lock);
  for (; step.count > 0; --step.count) {
    const auto& [address, redirection] = step.pages[step.count - 1];
    if (redirection) {
      host::undo(*redirection, context);
      continue;
    }
    if (!mutex_.is_held_by_this_thread()) lock.lock();
    watch_.memory().guard().close(address, address + 1);
  }
  host::set_single_step(context, false);
  host::continue_stepping(context);
  return true;
}

void HostTraps::enter_call() {
  const host::Stepped stepped = host::end_stepping();
  if (stepped.steps == 0) return;
  const std::lock_guard lock(mutex_);
  take_stepped(stepped);
}

void HostTraps::leave_call() {
  if (!watch_.memory().has_stepped() || steps_ >= kMostSteps) return;
  std::unique_lock lock(mutex_);
  if (scheduler_.is_calling_host_function()) return;
  const std::vector<host::SteppedRange> ranges = watch_.memory().stepped();
  stepped_before_serial = queue_.next_serial();
  lock.unlock();
  host::begin_stepping(ranges, kMostStepsBetweenCalls);
}

void HostTraps::report_stray_access(const host::Access& access) {
  if (mutex_.is_held_by_this_thread()) return;
  const std::lock_guard lock(mutex_);
  const Allocation* const allocation = memory_.space().find(access.address);
  if (allocation == nullptr || allocation->host_visible()) return;
  recorder_.finding(stray_host_access(*allocation,
                                      host::Stack::capture_from(access.instruction).resolve(),
                                      access.writes, access.address - allocation->address));
}

bool HostTraps::expose(Address address, std::uint64_t size, bool writes) {
  if (!watch_.memory().was_armed() || mutex_.is_held_by_this_thread()) return false;
  const std::lock_guard lock(mutex_);
  if (!watch_.memory().guard().guards(address, address + size)) return false;
  if (!scheduler_.is_calling_host_function()) observe({address, size, writes}, true);
  watch_.suspend();
  return true;
}

void HostTraps::conceal() {
  const std::lock_guard lock(mutex_);
  watch_.resume();
}

}  // namespace gridlock::device
