#include "device/scheduler.h"

#include <chrono>
#include <mutex>
#include <utility>
#include <variant>

#include "host/threads.h"

namespace gridlock::device {
namespace {

using namespace std::chrono_literals;

// A blocked thread asks again this often, since the Dispatcher's deadlines pass unannounced.
constexpr auto kBetweenSteps = 100ms;
// How often a stalled kernel reads the host's memory.
constexpr auto kBetweenLooks = 100us;

}  // namespace

Scheduler::Scheduler(const machine::Gpu& gpu, DeviceMutex& mutex, DeviceMemory& memory,
                     WorkQueue& queue, HostWatch& watch, Executor& executor)
    : mutex_(mutex),
      memory_(memory),
      queue_(queue),
      watch_(watch),
      executor_(executor),
      dispatcher_(gpu, queue, *this) {}

Scheduler::~Scheduler() {
  {
    const std::lock_guard lock(mutex_);
    threads_must_end_ = true;
    begin_exit();
  }
  if (background_thread_.joinable()) background_thread_.join();
  if (host_function_thread_.joinable()) host_function_thread_.join();
}

Dispatcher::Time Scheduler::now() const { return std::chrono::steady_clock::now(); }

bool Scheduler::program_has_other_threads() const { return host::count_program_threads() > 1; }

bool Scheduler::run_until(const Clock& goal, Mode mode) {
  // Memory that the program pinned itself has no second view for the machine.
  const bool unprotects = memory_.has_foreign();
  if (unprotects) watch_.suspend();
  const Dispatcher::Request request{goal, mode};
  dispatcher_.begin(request);
  Dispatcher::Step step;
  do {
    step = dispatcher_.next_step(request);
    std::visit([this](const auto& one) { perform(one); }, step);
  } while (!std::holds_alternative<Dispatcher::Return>(step));
  const bool has_ended = dispatcher_.end(request);
  executor_.prune();
  if (unprotects) {
    watch_.resume();
  } else {
    watch_.refresh();
  }
  if (mode != Mode::kBackground) executor_.flush_output();
  if (dispatcher_.has_blocked_threads()) changed_.notify_all();
  return has_ended;
}

void Scheduler::perform(Dispatcher::Block) {
  changed_.wait_for(mutex_, kBetweenSteps);
  dispatcher_.on_unblocked();
}

void Scheduler::perform(const Dispatcher::Drop& step) {
  executor_.drop(*step.work);
  dispatcher_.on_progress();
}

void Scheduler::perform(const Dispatcher::RunCommand& step) {
  executor_.run_other(step.work, {.host_will_know = step.host_will_know});
  dispatcher_.on_progress();
}

void Scheduler::perform(const Dispatcher::StartHostFunction& step) {
  if (!host_function_thread_.joinable()) {
    host_function_thread_ = std::thread([this] { host_function_loop(); });
  }
  changed_.notify_all();
  if (step.grace != Dispatcher::Duration::zero()) {
    changed_.wait_for(mutex_, step.grace, [&] { return step.work->status.has_ended; });
  }
  dispatcher_.on_progress();
}

void Scheduler::perform(const Dispatcher::RunLaunches& step) {
  const bool ended = executor_.run_launches(
      step.launches, {step.host_will_know, step.tentative, [&] { return wait_for_host(step); }});
  const bool had_stalled = dispatcher_.kernel_is_stalled();
  dispatcher_.on_launches_returned(step, ended);
  if (step.mode != Mode::kBackground) executor_.flush_output();
  if (!had_stalled) return;
  changed_.notify_all();
  if (dispatcher_.background_is_called()) wake_background();
}

// Whether the stalled kernel should look at the host's memory again.
bool Scheduler::wait_for_host(const Dispatcher::RunLaunches& step) {
  if (!dispatcher_.kernel_is_stalled()) {
    watch_.trust_flags();
    changed_.notify_all();
  }
  const Dispatcher::AfterStall next = dispatcher_.on_stall(step);
  if (next == Dispatcher::AfterStall::kPauseAndLook) changed_.wait_for(mutex_, kBetweenLooks);
  return next != Dispatcher::AfterStall::kGiveUp;
}

void Scheduler::host_function_loop() {
  host::name_own_thread("calls");
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock,
                  [this] { return threads_must_end_ || dispatcher_.current_host_function(); });
    if (threads_must_end_) return;
    const Event work = dispatcher_.current_host_function();
    watch_.suspend();  // its accesses are in the order of its stream
    lock.unlock();
    // It is destroyed here too, since what it holds may call the device.
    std::exchange(std::get<HostFunction>(work->command.action).function, nullptr)();
    lock.lock();
    executor_.run_other(work, {});
    watch_.resume();
    dispatcher_.on_host_function_returned();
    changed_.notify_all();
  }
}

void Scheduler::notice(const Work& work) {
  dispatcher_.on_submitted(work, std::this_thread::get_id());
  if (dispatcher_.has_blocked_threads()) changed_.notify_all();
  if (dispatcher_.host_may_watch()) wake_background();
}

void Scheduler::begin_exit() {
  dispatcher_.on_exit();
  changed_.notify_all();
}

void Scheduler::wake_background() {
  if (!background_thread_.joinable()) {
    background_thread_ = std::thread([this] { background_loop(); });
  }
  if (dispatcher_.background_is_parked() || dispatcher_.background_is_called()) {
    changed_.notify_all();
  }
}

void Scheduler::run_in_background() {
  if (!dispatcher_.call_background()) return;
  wake_background();
  changed_.wait(mutex_, [this] {
    return !dispatcher_.background_is_called() || dispatcher_.kernel_is_stalled();
  });
}

void Scheduler::background_loop() {
  using Kind = Dispatcher::BackgroundStep::Kind;
  host::name_own_thread("idle");
  std::unique_lock lock(mutex_);
  while (!threads_must_end_) {
    const Dispatcher::BackgroundStep step = dispatcher_.next_background_step();
    switch (step.kind) {
      case Kind::kPark:
        changed_.wait(lock);
        break;
      case Kind::kSleep:
        changed_.wait_for(lock, step.duration);
        break;
      case Kind::kRun:
        run_until(queue_.everything(), Mode::kBackground);
        dispatcher_.on_background_ran();
        changed_.notify_all();
        break;
    }
  }
}

}  // namespace gridlock::device
