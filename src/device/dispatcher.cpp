#include "device/dispatcher.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <utility>

#include "base/invariant.h"

namespace gridlock::device {
namespace {

using Mode = Dispatcher::Mode;

bool blocks(Mode mode) { return mode == Mode::kWait || mode == Mode::kRunThrough; }

bool tells_host(Mode mode) { return mode == Mode::kWait || mode == Mode::kPoll; }

bool host_will_know(const Work& work, const Dispatcher::Request& request) {
  return tells_host(request.mode) && work.is_in(request.goal);
}

// How many SMs the launch fills, in whole or in part.
double sms_filled(const machine::Gpu& gpu, const Work& work) {
  const machine::Launch& launch = work.as<KernelLaunch>()->launch;
  const std::uint32_t per_sm = machine::resident_blocks_per_sm(
      gpu, launch.block[0] * launch.block[1] * launch.block[2],
      std::uint64_t{launch.kernel->static_shared_bytes} + launch.dynamic_shared_bytes);
  return std::ceil(1.0 * launch.grid[0] * launch.grid[1] * launch.grid[2] / std::max(per_sm, 1U));
}

bool uses_pageable_memory(const Work& work) {
  return work.as<Copy>() != nullptr && (work.allocations[0] == nullptr ||
                                        (work.allocations[1] == nullptr && work.staged.empty()));
}

}  // namespace

void Dispatcher::on_submitted(const Work& work, std::thread::id submitter) {
  ++host_actions_;
  if (work.as<HostFunction>() != nullptr) ++pending_host_functions_;
  if (submitters_ == Submitters::kNone) {
    submitters_ = Submitters::kOneThread;
    first_submitter_ = submitter;
  } else if (submitter != first_submitter_) {
    submitters_ = Submitters::kSeveralThreads;
  }
}

void Dispatcher::on_exit() {
  program_ = Program::kExiting;
  exiting_since_ = environment_.now();
}

void Dispatcher::begin(const Request& request) {
  if (request.mode != Mode::kPoll) retry_those_that_poll_host();
}

void Dispatcher::on_unblocked() {
  --blocked_threads_;
  retry_those_that_poll_host();
}

// They may have been released at any time.
void Dispatcher::retry_those_that_poll_host() {
  const auto polls_host = [](const Event& work) { return work->polls_host; };
  if (std::ranges::any_of(postponed_, polls_host)) retry_ = Retry::kEach;
}

void Dispatcher::on_progress() {
  retry_ = Retry::kEach;
  postponed_since_.reset();
}

bool Dispatcher::is_patient(std::optional<Since>& since, Duration cpu_time) const {
  const Time now = environment_.now();
  if (!since) since = {now, cpu_time};
  return cpu_time - since->cpu_time <= kPatience && now - since->time <= kPatienceWithSleepers;
}

Dispatcher::Step Dispatcher::next_step(const Request& request) {
  if (queue_.has_ended(request.goal) || (is_exiting() && request.mode == Mode::kBackground)) {
    return Return{};
  }
  if (const Event work = next_ready(request, false)) return start(work, request);
  if (const Event work = next_ready(request, true)) return start(work, request);
  if (std::optional<Step> retry = retry_postponed(request)) return *std::move(retry);
  if (!blocks(request.mode) || nothing_can_change()) return Return{};
  ++blocked_threads_;
  return Block{};
}

bool Dispatcher::end(const Request& request) {
  const bool has_ended = queue_.has_ended(request.goal);
  if (has_ended && tells_host(request.mode)) queue_.learn(request.goal);
  return has_ended;
}

// Whether work may come from elsewhere while this thread waits.
bool Dispatcher::others_may_submit() const {
  return submitters_ == Submitters::kSeveralThreads || !started_host_functions_.empty();
}

// At exit, the host will signal nothing more; only a kernel or host function may still be running.
bool Dispatcher::nothing_can_change() const {
  return is_exiting() && !machine_is_busy() &&
         (started_host_functions_.empty() ||
          environment_.now() - exiting_since_ > kHostFunctionAtExit);
}

// A host function that has started may have told the program so, which orders its stream's work.
// So one that the goal doesn't need starts only when nothing else can.
Event Dispatcher::next_ready(const Request& request, bool any_host_function) const {
  const auto next = std::ranges::find_if(queue_.pending(), [&](const Event& work) {
    if (!any_host_function && work->as<HostFunction>() != nullptr && !work->is_in(request.goal)) {
      return false;
    }
    const bool needs_idle_machine = work->kernel() != nullptr || work->as<Free>() != nullptr;
    return !(needs_idle_machine && machine_is_busy()) && queue_.is_ready(*work) &&
           std::ranges::find(postponed_, work) == postponed_.end();
  });
  return next == queue_.pending().end() ? nullptr : *next;
}

Dispatcher::Step Dispatcher::start(const Event& work, const Request& request) {
  const bool is_host_function = work->as<HostFunction>() != nullptr;
  if (is_host_function) --pending_host_functions_;
  if (environment_.is_doomed(*work) || (is_exiting() && is_host_function)) return Drop{work};
  if (is_host_function) {
    work->held = true;
    if (work->as<HostFunction>()->effects.may_signal) queue_.learn(work->clock);
    started_host_functions_.push_back(work);
    return StartHostFunction{work, started_host_functions_.size() == 1};
  }
  if (work->kernel() != nullptr) {
    const bool may_be_released = !blocks(request.mode) || !work->is_in(request.goal) ||
                                 others_may_submit() || queue_.has_pending_work_beside(*work);
    return start_launches(launches_beside(work), request, may_be_released);
  }
  work->only_checked = is_exiting() && uses_pageable_memory(*work);
  return RunCommand{work, host_will_know(*work, request)};
}

// Kernels that synchronize run side by side, so that the machine can judge their flags and fences.
// Only if all fit at once: else a grid barrier that works alone might hang.
std::vector<Event> Dispatcher::launches_beside(const Event& first) const {
  std::vector<Event> launches{first};
  if (!first->kernel()->synchronizes || first->runs_alone || !queue_.has_unordered_work(*first))
    return launches;
  const auto device_of = [](const Event& work) { return work->as<KernelLaunch>()->launch.device; };
  std::map<std::uint32_t, double> filled{{device_of(first), sms_filled(gpu_, *first)}};
  for (const Event& other : queue_.ready_work()) {
    if (other == first || other->kernel() == nullptr || !other->kernel()->synchronizes ||
        other->runs_alone || environment_.is_doomed(*other) ||
        filled[device_of(other)] + sms_filled(gpu_, *other) > gpu_.sms) {
      continue;
    }
    filled[device_of(other)] += sms_filled(gpu_, *other);
    launches.push_back(other);
  }
  return launches;
}

Dispatcher::RunLaunches Dispatcher::start_launches(std::vector<Event> launches,
                                                   const Request& request, bool tentative) {
  GRIDLOCK_INVARIANT(!machine_is_busy());
  machine_ = Machine::kRunning;
  const bool will_know = std::ranges::all_of(
      launches, [&](const Event& work) { return host_will_know(*work, request); });
  return {std::move(launches), request.mode, will_know, tentative};
}

// For when nothing else can run. There is no step if only the host can change that.
std::optional<Dispatcher::Step> Dispatcher::retry_postponed(const Request& request) {
  if (machine_is_busy() || postponed_.empty()) return std::nullopt;
  if (retry_ == Retry::kEach) {
    postponed_.clear();
    return next_step(request);
  }
  if (retry_ == Retry::kTogether) return start_launches(postponed_, request, true);

  if (!is_exiting() && (!blocks(request.mode) || others_may_submit())) {
    const Host host = environment_.look_at_host();
    const bool may_act = !blocks(request.mode) || host.may_act;
    if (may_act && is_patient(postponed_since_, host.process_cpu_time)) return std::nullopt;
  }
  std::vector<Event> needed;
  std::ranges::copy_if(postponed_, std::back_inserter(needed),
                       [&](const Event& work) { return work->is_in(request.goal); });
  if (needed.empty()) return std::nullopt;
  return start_launches(std::move(needed), request, false);
}

Dispatcher::AfterStall Dispatcher::on_stall(const RunLaunches& run) {
  GRIDLOCK_INVARIANT(machine_is_busy());
  for (const Event& work : run.launches) work->polls_host = true;
  const bool in_background = run.mode == Mode::kBackground;
  const bool host_runs_free = in_background && !has_blocked_threads() && !is_exiting();
  if (machine_ == Machine::kRunning || host_runs_free) stalled_since_.reset();
  if (machine_ == Machine::kRunning || host_runs_free) machine_ = Machine::kStalled;
  if (host_runs_free) return AfterStall::kPauseAndLook;
  if (run.tentative && !in_background) return AfterStall::kGiveUp;  // it is better postponed

  const Host host = environment_.look_at_host();
  if (!is_exiting() && host.may_act && is_patient(stalled_since_, host.cpu_time)) {
    machine_ = Machine::kStalled;
    return AfterStall::kPauseAndLook;
  }
  if (!(in_background || host.had_threads) || machine_ == Machine::kHadLastLook) {
    return AfterStall::kGiveUp;
  }
  // A thread may have set the flag just before it began to wait, or ended.
  machine_ = Machine::kHadLastLook;
  return AfterStall::kLookOnceMore;
}

void Dispatcher::on_launches_returned(const RunLaunches& run, bool ended) {
  const bool had_stalled = kernel_is_stalled();
  machine_ = Machine::kIdle;
  for (const Event& work : run.launches) std::erase(postponed_, work);
  if (ended) return on_progress();

  if (postponed_.empty()) {
    retry_ = Retry::kForGood;
  } else if (retry_ != Retry::kEach) {
    retry_ = Retry::kTogether;
  }
  for (const Event& work : run.launches) {
    // One of them may have waited for the work behind another.
    if (std::exchange(work->was_postponed, true) || run.launches.size() == 1) continue;
    work->runs_alone = true;
    retry_ = Retry::kEach;
  }
  postponed_.insert(postponed_.end(), run.launches.begin(), run.launches.end());
  // Only the background thread can keep the kernel waiting while the host goes on.
  if (had_stalled && run.mode == Mode::kPoll && !background_is_called()) {
    background_ = Background::kCalled;
  }
}

Event Dispatcher::current_host_function() const {
  return started_host_functions_.empty() ? nullptr : started_host_functions_.front();
}

void Dispatcher::on_host_function_returned() {
  started_host_functions_.pop_front();
  ++host_actions_;
  on_progress();
}

bool Dispatcher::call_background() {
  if (machine_is_busy() || is_exiting()) return false;
  if (!background_is_called()) background_ = Background::kCalled;
  return true;
}

Dispatcher::BackgroundStep Dispatcher::next_background_step() {
  using Kind = BackgroundStep::Kind;
  if (background_ == Background::kCalled) {
    background_ = Background::kAnswering;
    return {Kind::kRun};
  }
  const Time now = environment_.now();
  const bool is_watching = background_ == Background::kWatching;
  if (is_watching && now < next_look_) return {Kind::kSleep, next_look_ - now};
  if (is_exiting() || queue_.pending().empty() || !host_may_watch()) {
    background_ = Background::kParked;
    return {Kind::kPark};
  }
  if (is_watching && host_actions_ == host_actions_when_watched_ && environment_.host_is_idle()) {
    background_ = Background::kRunning;
    return {Kind::kRun};
  }
  background_ = Background::kWatching;
  const Duration delay = pending_host_functions_ > 0 ? kBetweenLooksAtHost : kBetweenRareLooks;
  next_look_ = now + delay;
  host_actions_when_watched_ = host_actions_;
  return {Kind::kSleep, delay};
}

// A call that came during a run which nobody had asked for gets a run of its own.
void Dispatcher::on_background_ran() {
  if (background_ != Background::kCalled) background_ = Background::kParked;
}

}  // namespace gridlock::device
