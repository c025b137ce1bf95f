#include "device/scheduler.h"

#include <pthread.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>

namespace gridlock::device {
namespace {

using namespace std::chrono_literals;

// How long the host must make no call before work runs without being asked for.
constexpr auto kIdleBeforeHostFunctions = 5ms;
constexpr auto kIdleBeforeSharedMemory = 200ms;
// How long a host function may take before other work goes on beside it.
constexpr auto kHostFunctionGrace = 100ms;
constexpr auto kHostFunctionAtExit = 1s;
// How long the host has to release a waiting kernel before that counts as hung.
constexpr auto kPatience = 5s;
constexpr auto kBetweenLooks = 100us;

constexpr std::string_view kOwnThreadPrefix = "gridlock-";

bool program_has_other_threads() {
  unsigned threads = 0;
  std::error_code no_list;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", no_list)) {
    std::string name;
    std::getline(std::ifstream(task.path() / "comm"), name);
    threads += name.starts_with(kOwnThreadPrefix) ? 0 : 1;
  }
  return threads > 1;
}

bool blocks(Scheduler::Mode mode) {
  return mode == Scheduler::Mode::kWait || mode == Scheduler::Mode::kRunThrough;
}

bool host_will_know(const Work& work, const Clock& goal, Scheduler::Mode mode) {
  return (mode == Scheduler::Mode::kWait || mode == Scheduler::Mode::kPoll) && work.is_in(goal);
}

// How many SMs the launch fills.
double sms_filled(const machine::Gpu& gpu, const machine::Launch& launch) {
  const std::uint32_t per_sm = machine::resident_blocks_per_sm(
      gpu, launch.block[0] * launch.block[1] * launch.block[2],
      std::uint64_t{launch.kernel->static_shared_bytes} + launch.dynamic_shared_bytes);
  return 1.0 * launch.grid[0] * launch.grid[1] * launch.grid[2] / std::max(per_sm, 1U);
}

bool uses_pageable_memory(const Work& work) {
  return work.as<Copy>() != nullptr && (work.allocations[0] == nullptr ||
                                        (work.allocations[1] == nullptr && work.staged.empty()));
}

}  // namespace

Scheduler::Scheduler(const machine::Gpu& gpu, DeviceMutex& mutex, DeviceMemory& memory,
                     WorkQueue& queue, HostWatch& watch, Executor& executor)
    : gpu_(gpu),
      mutex_(mutex),
      memory_(memory),
      queue_(queue),
      watch_(watch),
      executor_(executor) {}

Scheduler::~Scheduler() {
  {
    const std::lock_guard lock(mutex_);
    exiting_ = stopping_ = true;
  }
  changed_.notify_all();
  if (background_thread_.joinable()) background_thread_.join();
  if (host_function_thread_.joinable()) host_function_thread_.join();
}

bool Scheduler::run_until(const Clock& goal, Mode mode) {
  // Memory that the program pinned itself has no second view for the machine.
  const bool unprotects = memory_.has_foreign();
  if (unprotects) watch_.suspend();
  // A kernel that waits for the host may have been released at any time.
  stuck_may_progress_ |=
      mode != Mode::kPoll && std::any_of(stuck_.begin(), stuck_.end(),
                                         [](const Event& work) { return work->talks_to_host; });
  while (!queue_.has_ended(goal) && !(exiting_ && mode == Mode::kBackground)) {
    if (const Event work = next_ready()) {
      run(work, goal, mode);
    } else if (machine_is_busy_ || !retry_stuck(goal, mode)) {
      if (!blocks(mode) || nothing_can_change()) break;
      ++blocked_threads_;
      changed_.wait_for(mutex_, kHostFunctionGrace);
      --blocked_threads_;
    }
  }
  const bool has_ended = queue_.has_ended(goal);
  if (has_ended && (mode == Mode::kWait || mode == Mode::kPoll)) queue_.learn(goal);
  executor_.prune();
  if (unprotects) {
    watch_.resume();
  } else {
    watch_.refresh();
  }
  if (mode != Mode::kBackground) executor_.flush_output();
  if (blocked_threads_ > 0) changed_.notify_all();
  return has_ended;
}

// At exit, the host will signal nothing more; only a kernel or host function may still be running.
bool Scheduler::nothing_can_change() const {
  return exiting_ && !machine_is_busy_ &&
         (host_functions_.empty() || Time::now() - exiting_since_ > kHostFunctionAtExit);
}

Event Scheduler::next_ready() const {
  const auto& pending = queue_.pending();
  const auto next = std::find_if(pending.begin(), pending.end(), [&](const Event& work) {
    if (machine_is_busy_ && (work->kernel() != nullptr || work->as<Free>() != nullptr))
      return false;
    return queue_.is_ready(*work) && std::find(stuck_.begin(), stuck_.end(), work) == stuck_.end();
  });
  return next == pending.end() ? nullptr : *next;
}

void Scheduler::run(const Event& work, const Clock& goal, Mode mode) {
  const bool is_host_function = work->as<HostFunction>() != nullptr;
  if (is_host_function) --pending_host_functions_;
  if (executor_.is_doomed(*work) || (exiting_ && is_host_function)) {
    executor_.drop(*work);
  } else if (is_host_function) {
    start_host_function(work);
  } else if (work->kernel() != nullptr) {
    const std::vector<Event> launches = launches_beside(work);
    const bool tentative = !blocks(mode) || !work->is_in(goal) || has_several_submitters_ ||
                           !host_functions_.empty() || queue_.has_pending_work_beside(*work);
    run_launches(launches, goal, mode, tentative);
    return;
  } else {
    work->only_checked = exiting_ && uses_pageable_memory(*work);
    executor_.run_other(work, {.host_will_know = host_will_know(*work, goal, mode)});
  }
  stuck_may_progress_ = true;
}

// Kernels that synchronize run side by side, so that the machine can judge their flags and fences.
// Only if all fit at once: else a grid barrier that works alone might hang.
std::vector<Event> Scheduler::launches_beside(const Event& first) {
  std::vector<Event> launches{first};
  if (!first->kernel()->synchronizes || !queue_.has_unordered_work(*first)) return launches;
  const auto sms = [this](const Event& work) {
    return std::ceil(sms_filled(gpu_, work->as<KernelLaunch>()->launch));
  };
  double filled = sms(first);
  for (const Event& other : queue_.ready_work()) {
    if (other == first || other->kernel() == nullptr || !other->kernel()->synchronizes ||
        executor_.is_doomed(*other) || filled + sms(other) > gpu_.sms) {
      continue;
    }
    filled += sms(other);
    launches.push_back(other);
  }
  return launches;
}

void Scheduler::run_launches(const std::vector<Event>& launches, const Clock& goal, Mode mode,
                             bool tentative) {
  const bool will_know = std::all_of(launches.begin(), launches.end(), [&](const Event& work) {
    return host_will_know(*work, goal, mode);
  });
  machine_is_busy_ = true;
  kernel_has_stalled_ = had_last_look_ = false;
  const bool ended = executor_.run_launches(
      launches, {will_know, tentative, [=, this] { return wait_for_host(mode, tentative); }});
  machine_is_busy_ = false;
  if (mode != Mode::kBackground) executor_.flush_output();
  for (const Event& work : launches) std::erase(stuck_, work);
  if (ended) {
    stuck_may_progress_ = true;
  } else {
    if (stuck_.empty()) stuck_may_progress_ = false;
    for (const Event& work : launches) work->was_postponed = true;
    stuck_.insert(stuck_.end(), launches.begin(), launches.end());
    stuck_tried_together_ = stuck_.size() == launches.size();
    stuck_since_ = Time::now();
  }
  if (!std::exchange(kernel_has_stalled_, false)) return;
  changed_.notify_all();
  // Only the other thread can keep the kernel waiting while the host goes on.
  if (!ended && mode == Mode::kPoll) {
    background_is_wanted_ = true;
    wake_background();
  }
}

// For when nothing else can run. False if only the host can change that.
bool Scheduler::retry_stuck(const Clock& goal, Mode mode) {
  if (stuck_.empty()) return false;
  if (std::exchange(stuck_may_progress_, false)) {
    stuck_.clear();
    return true;
  }
  if (!stuck_tried_together_) {
    run_launches(std::vector(stuck_), goal, mode, true);
    return true;
  }
  const bool others_may_act = !blocks(mode) || has_several_submitters_ || !host_functions_.empty();
  if (others_may_act && !exiting_ && Time::now() - stuck_since_ < kPatience) return false;
  std::vector<Event> needed;
  std::copy_if(stuck_.begin(), stuck_.end(), std::back_inserter(needed),
               [&](const Event& work) { return work->is_in(goal); });
  if (needed.empty()) return false;
  run_launches(needed, goal, mode, false);
  return true;
}

bool Scheduler::wait_for_host(Mode mode, bool tentative) {
  const Time::time_point now = Time::now();
  if (!std::exchange(kernel_has_stalled_, true)) {
    watch_.trust_flags();
    stalled_since_ = now;
    changed_.notify_all();
  }
  const bool host_runs_free = mode == Mode::kBackground && blocked_threads_ == 0 && !exiting_;
  if (host_runs_free) {
    stalled_since_ = now;
  } else if ((tentative && mode != Mode::kBackground) || exiting_ ||
             now - stalled_since_ > kPatience || !program_has_other_threads()) {
    // The host may have set the flag just before it began to wait.
    return mode == Mode::kBackground && !std::exchange(had_last_look_, true);
  }
  changed_.wait_for(mutex_, kBetweenLooks);
  return true;
}

void Scheduler::start_host_function(const Event& work) {
  work->held = true;
  queue_.learn(work->clock);
  host_functions_.push_back(work);
  if (!host_function_thread_.joinable()) {
    host_function_thread_ = std::thread([this] { host_function_loop(); });
  }
  changed_.notify_all();
  if (host_functions_.size() > 1) return;
  changed_.wait_for(mutex_, kHostFunctionGrace, [&] { return work->status.has_ended; });
}

void Scheduler::host_function_loop() {
  pthread_setname_np(pthread_self(), "gridlock-calls");
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !host_functions_.empty(); });
    if (stopping_) return;
    const Event work = host_functions_.front();
    watch_.suspend();  // its accesses are in the order of its stream
    lock.unlock();
    // It is destroyed here too, since what it holds may call the device.
    std::exchange(std::get<HostFunction>(work->command.action).function, nullptr)();
    lock.lock();
    host_functions_.pop_front();
    executor_.run_other(work, {});
    watch_.resume();
    stuck_may_progress_ = true;
    ++notices_;
    changed_.notify_all();
  }
}

void Scheduler::notice(const Work& work) {
  ++notices_;
  if (first_submitter_ == std::thread::id()) first_submitter_ = std::this_thread::get_id();
  has_several_submitters_ |= first_submitter_ != std::this_thread::get_id();
  if (work.as<HostFunction>() != nullptr) ++pending_host_functions_;
  if (blocked_threads_ > 0) changed_.notify_all();
  if (pending_host_functions_ > 0 || memory_.has_host_visible()) wake_background();
}

void Scheduler::begin_exit() {
  exiting_ = true;
  exiting_since_ = Time::now();
  changed_.notify_all();
}

void Scheduler::wake_background() {
  if (!background_thread_.joinable()) {
    background_thread_ = std::thread([this] { background_loop(); });
  }
  if (background_is_parked_ || background_is_wanted_) changed_.notify_all();
}

void Scheduler::run_in_background() {
  if (machine_is_busy_ || exiting_) return;
  background_is_wanted_ = true;
  wake_background();
  changed_.wait(mutex_, [this] { return !background_is_wanted_ || kernel_has_stalled_; });
}

Scheduler::Time::duration Scheduler::idle_delay() const {
  return pending_host_functions_ > 0 ? kIdleBeforeHostFunctions : kIdleBeforeSharedMemory;
}

void Scheduler::background_loop() {
  pthread_setname_np(pthread_self(), "gridlock-idle");
  std::unique_lock lock(mutex_);
  const auto is_called = [this] { return background_is_wanted_ || stopping_; };
  const auto has_use = [this] {
    return !exiting_ && !queue_.pending().empty() &&
           (pending_host_functions_ > 0 || memory_.has_host_visible());
  };
  while (true) {
    background_is_parked_ = true;
    changed_.wait(lock, [&] { return is_called() || has_use(); });
    background_is_parked_ = false;
    const std::uint64_t notices = notices_;
    const bool was_called = changed_.wait_for(lock, idle_delay(), is_called);
    if (stopping_) return;
    if (was_called || (notices == notices_ && has_use())) {
      run_until(queue_.everything(), Mode::kBackground);
    }
    if (was_called) {
      background_is_wanted_ = false;
      changed_.notify_all();
    }
  }
}

}  // namespace gridlock::device
