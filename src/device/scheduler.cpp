#include "device/scheduler.h"

#include <algorithm>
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

// And how seldom, at least, a thread that is held looks at the others.
constexpr auto kLongestBetweenLooks = 2ms;
// A thread that never stops submitting never settles.
constexpr std::uint64_t kMostCallsInOneHold = 1024;
// Most programs with threads use the device from one, and looking at the rest takes time.
constexpr unsigned kMostFruitlessHolds = 256;

}  // namespace

Scheduler::Scheduler(const machine::Gpu& gpu, std::uint64_t seed, DeviceMutex& mutex,
                     WorkQueue& queue, HostWatch& watch, Executor& executor)
    : mutex_(mutex),
      queue_(queue),
      watch_(watch),
      executor_(executor),
      dispatcher_(gpu, queue, *this),
      held_(seed) {}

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

std::vector<host::ThreadState> Scheduler::look_at_threads(
    const std::function<bool(host::ThreadId)>& wanted) {
  std::vector<host::ThreadState> threads = host::look_at_threads([&](host::ThreadId id) {
    return id != host::this_thread() && !inside_.contains(id) &&
           (id == function_caller_ || !own_threads_.contains(id)) && wanted(id);
  });
  std::erase_if(threads, [&](const host::ThreadState& thread) {
    if (thread.is_own) own_threads_.insert(thread.id);
    return thread.is_own && thread.id != function_caller_;
  });
  for (host::ThreadState& thread : threads) {
    if (thread.lock == mutex_.futex()) thread.kind = host::ThreadState::Kind::kRunning;
    had_threads_ |= !thread.is_own;
  }
  return threads;
}

Dispatcher::Host Scheduler::look_at_host() {
  Dispatcher::Host host{.process_cpu_time = host::process_cpu_time()};
  for (const host::ThreadState& thread : look_at_threads([](host::ThreadId) { return true; })) {
    host.may_act |= thread.kind != host::ThreadState::Kind::kBlocked;
    host.cpu_time += thread.cpu_time;
  }
  host.may_act |= !held_.empty();
  host.had_threads = had_threads_;
  return host;
}

bool Scheduler::host_is_idle() {
  return held_.empty() && threads_.have_settled(look_at_threads(
                              [&](host::ThreadId id) { return threads_.has_called(id); }));
}

bool Scheduler::is_worth_holding() {
  const std::pair now{threads_.turns(), host::count_threads()};
  if (std::exchange(turns_and_threads_, now) != now) fruitless_holds_ = 0;
  return now.second > 1 + own_threads_.size() && ++fruitless_holds_ <= kMostFruitlessHolds;
}

void Scheduler::hold_back(const Clock& goal) {
  const host::ThreadId self = host::this_thread();
  threads_.on_call(self);
  if (is_calling_host_function() || !queue_.any_in_flight(goal, &Work::uses_memory) ||
      !is_worth_holding()) {
    return;
  }
  held_.add(self,
            queue_.any_in_flight(goal, [](const Work& work) { return work.kernel() != nullptr; }));
  const auto entry = inside_.insert(self);
  held_changed_.notify_all();
  const std::uint64_t last_call = threads_.calls() + kMostCallsInOneHold;
  for (std::chrono::microseconds pause = kBetweenLooks;;) {
    if (held_.next() != self) {
      held_changed_.wait(mutex_);
      pause = kBetweenLooks;
    } else if (threads_.calls() > last_call ||
               threads_.have_settled(look_at_threads([](host::ThreadId) { return true; }))) {
      break;
    } else {
      held_changed_.wait_for(mutex_, pause);
      pause = std::min<std::chrono::microseconds>(2 * pause, kLongestBetweenLooks);
    }
  }
  inside_.erase(entry);
  held_.release(self);
  held_changed_.notify_all();
}

bool Scheduler::run_until(const Clock& goal, Mode mode) {
  const auto entry = inside_.insert(host::this_thread());
  const Dispatcher::Request request{goal, mode};
  dispatcher_.begin(request);
  Dispatcher::Step step;
  do {
    step = dispatcher_.next_step(request);
    std::visit([this](const auto& one) { perform(one); }, step);
  } while (!std::holds_alternative<Dispatcher::Return>(step));
  const bool has_ended = dispatcher_.end(request);
  executor_.prune();
  watch_.refresh();
  inside_.erase(entry);
  if (mode != Mode::kBackground) executor_.flush_output();
  if (dispatcher_.has_blocked_threads()) changed_.notify_all();
  return has_ended;
}

void Scheduler::perform(Dispatcher::Block) {
  watch_.refresh();
  changed_.wait_for(mutex_, kBetweenSteps);
  dispatcher_.on_unblocked();
}

void Scheduler::perform(const Dispatcher::Drop& step) {
  executor_.drop(*step.work);
  dispatcher_.on_progress();
}

void Scheduler::perform(const Dispatcher::RunCommand& step) {
  watch_.before_transfer(*step.work);
  executor_.run_other(step.work, {.host_will_know = step.host_will_know});
  watch_.after_transfer(*step.work);
  dispatcher_.on_progress();
}

void Scheduler::perform(const Dispatcher::StartHostFunction& step) {
  if (!host_function_thread_.joinable()) {
    host_function_thread_ = std::thread([this] { host_function_loop(); });
  }
  changed_.notify_all();
  if (step.is_called_at_once) await_host_function(*step.work);
  dispatcher_.on_progress();
}

// Other work goes on beside a host function only if that waits for something.
void Scheduler::await_host_function(const Work& work) {
  const auto has_returned = [&] { return work.status.has_ended || threads_must_end_; };
  const auto is_caller = [&](host::ThreadId id) { return id == function_caller_; };
  // While the function waits for the device, it is left out of the threads, and so has settled.
  while (!changed_.wait_for(mutex_, kBetweenLooks, has_returned)) {
    if (function_caller_ == 0 || !threads_.have_settled(look_at_threads(is_caller))) continue;
    return watch_.guard_beside_host_function();
  }
}

void Scheduler::perform(const Dispatcher::RunLaunches& step) {
  // Otherwise the one thread that could reach the launches' memory is waiting for them.
  const bool host_runs = had_threads_ || function_caller_ != 0 ||
                         (step.mode == Mode::kBackground && !dispatcher_.background_is_called());
  watch_.before_launches(step.launches, host_runs);
  const bool ended = executor_.run_launches(
      step.launches, {step.host_will_know, step.tentative, [&] { return wait_for_host(step); }});
  watch_.after_launches();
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
    watch_.on_stall();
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
    if (work->as<HostFunction>()->effects.may_signal) watch_.refresh();
    function_caller_ = host::this_thread();
    threads_.on_call(function_caller_);
    lock.unlock();
    // It is destroyed here too, since what it holds may call the device.
    std::exchange(std::get<HostFunction>(work->command.action).function, nullptr)();
    lock.lock();
    function_caller_ = 0;
    if (work->as<HostFunction>()->effects.may_wait) watch_.open_gate(*work);
    executor_.run_other(work, {});
    watch_.after_host_function(*work);
    dispatcher_.on_host_function_returned();
    changed_.notify_all();
  }
}

void Scheduler::notice_access(bool writes) {
  if (writes) dispatcher_.on_host_wrote();
}

void Scheduler::notice(const Work& work) {
  threads_.on_call(host::this_thread());
  dispatcher_.on_submitted(work, std::this_thread::get_id());
  if (dispatcher_.has_blocked_threads()) changed_.notify_all();
}

void Scheduler::watch_for_idle_host() {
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

bool Scheduler::run_in_background() {
  if (!dispatcher_.call_background()) return false;
  wake_background();
  changed_.wait(mutex_, [this] {
    return !dispatcher_.background_is_called() || dispatcher_.kernel_is_stalled();
  });
  return true;
}

void Scheduler::background_loop() {
  using Kind = Dispatcher::BackgroundStep::Kind;
  host::name_own_thread("idle");
  std::unique_lock lock(mutex_);
  own_threads_.insert(host::this_thread());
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
