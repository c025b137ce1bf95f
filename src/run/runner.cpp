#include "run/runner.h"

#include <algorithm>
#include <exception>
#include <map>
#include <optional>

#include "base/thread_pool.h"
#include "base/unsupported.h"
#include "check/barriers/barrier_check.h"
#include "check/barriers/peer_exit_check.h"
#include "check/races/race_detector.h"
#include "check/streams/footprint_recorder.h"
#include "machine/scheduler.h"

namespace gridlock::run {
namespace {

constexpr std::uint64_t kWorkspaceBytes = 64;

// Puts OpenCL's restrictions on the buffers for as long as the launches run.
class Restrictions {
 public:
  Restrictions(const memory::AddressSpace& memory, const Request& request) {
    for (const machine::Launch& launch : request.launches) {
      for (const machine::Launch::BufferArgument& argument : launch.buffer_arguments) {
        memory::Allocation* const allocation = memory.find(argument.address);
        if (allocation == nullptr) continue;
        allocation->restriction = argument.restriction;
        restricted_.push_back(allocation);
      }
    }
  }
  Restrictions(const Restrictions&) = delete;
  ~Restrictions() {
    for (memory::Allocation* const allocation : restricted_) allocation->restriction = {};
  }

 private:
  std::vector<memory::Allocation*> restricted_;
};

struct Worker {
  machine::Scheduler scheduler;
  check::RaceDetector races;
  check::BarrierCheck barriers;
  check::PeerExitCheck peers;
  check::FootprintRecorder footprints;
  machine::Outcome outcome;
  std::exception_ptr failure;
};

// What earlier launches of a kernel showed, so that later ones skip a try that would fail.
struct Habits {
  std::weak_ptr<const isa::Program> program;
  check::Speculation::Sites mixed_sites;
  bool needs_other_blocks = false;
  bool needs_one_thread = false;
};

}  // namespace

struct Runner::State {
  State(memory::AddressSpace& memory, const Settings& settings)
      : memory_(memory), settings_(settings), heap_(memory) {}
  void begin(const Request& request);
  std::shared_ptr<machine::Run> prepare(const isa::Amendments& amendments);
  unsigned run_workers(const Plan& plan, machine::Stage& stage);
  Trial gather(const Plan& plan, std::shared_ptr<const machine::Run> run);
  Trial attempt(const Plan& plan);

  memory::AddressSpace& memory_;
  Settings settings_;
  memory::UndoLog undo_;
  memory::Heap heap_;
  check::Speculation speculation_;
  std::map<const isa::Program*, Habits> all_habits_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<memory::Allocation*> workspaces_;  // of cooperative launches
  const Request* request_ = nullptr;
  std::optional<Restrictions> restrictions_;
  Habits* habits_ = nullptr;  // null for several launches at once
  unsigned workers_used_ = 0;
  std::uint64_t now_ = 0;
  ThreadPool pool_;
};

void Runner::State::begin(const Request& request) {
  restrictions_.emplace(memory_, request);
  request_ = &request;
  speculation_.begin_launch();
  habits_ = nullptr;
  if (request.launches.size() == 1) {
    const auto& program = request.launches[0].kernel->program;
    habits_ = &all_habits_[program.get()];
    if (habits_->program.expired()) *habits_ = {program, {}};
  }
  for (std::size_t i = 0; i < request.launches.size(); ++i) {
    if (!request.launches[i].cooperative) continue;
    if (workspaces_.size() <= i) workspaces_.resize(i + 1);
    memory::Allocation*& workspace = workspaces_[i];
    if (workspace == nullptr) {
      workspace = &memory_.allocate(kWorkspaceBytes, memory::Allocation::Kind::kVariable);
      workspace->name = "the grid's barrier";
      workspace->defined.define(0, kWorkspaceBytes);
      workspace->defined.settle();
    }
    std::memset(workspace->data, 0, kWorkspaceBytes);
  }
}

std::shared_ptr<machine::Run> Runner::State::prepare(const isa::Amendments& amendments) {
  auto run = std::make_shared<machine::Run>();
  for (std::size_t i = 0; i < request_->launches.size(); ++i) {
    const machine::Launch& launch = request_->launches[i];
    run->add({launch,
              amendments.none() ? launch.kernel->program : compile(*launch.kernel, amendments),
              *settings_.gpu, launch.cooperative ? workspaces_[i]->address : 0});
  }
  return run;
}

unsigned Runner::State::run_workers(const Plan& plan, machine::Stage& stage) {
  while (workers_.size() < stage.workers) workers_.push_back(std::make_unique<Worker>());
  return pool_.run(stage.workers, [&](unsigned index) {
    Worker& worker = *workers_[index];
    worker.failure = nullptr;
    try {
      worker.races.begin(stage.run, plan.schedule.isolated, speculation_);
      worker.barriers.begin();
      worker.footprints.clear();
      std::vector<machine::Observer*> observers;
      if (request_->checked) observers = {&worker.races, &worker.barriers};
      if (worker.peers.begin(stage.run) && request_->checked) observers.push_back(&worker.peers);
      if (request_->footprints && plan.may_stand) observers.push_back(&worker.footprints);
      if (plan.tracer != nullptr) observers.push_back(plan.tracer);
      worker.outcome = worker.scheduler.run(stage, observers);
      for (const machine::Faults* const faults :
           {&worker.barriers.faults(), &worker.peers.faults()}) {
        for (const machine::Fault& fault : faults->all()) worker.outcome.faults.add(fault);
      }
    } catch (...) {
      worker.failure = std::current_exception();
      stage.cancelled = true;
    }
  });
}

Trial Runner::State::gather(const Plan& plan, std::shared_ptr<const machine::Run> run) {
  for (unsigned i = 0; i < workers_used_; ++i) {
    if (workers_[i]->failure) std::rethrow_exception(workers_[i]->failure);
  }
  Trial trial{{},
              std::move(run),
              plan.schedule,
              std::move(workers_[0]->outcome),
              workers_[0]->races.races()};

  if (workers_used_ > 1) {
    std::vector<const check::GlobalShadow*> shadows{&workers_[0]->races.global_shadow()};
    for (unsigned i = 1; i < workers_used_; ++i) {
      Worker& worker = *workers_[i];
      const Trial other{{}, nullptr, {}, std::move(worker.outcome), worker.races.races()};
      if (!other.clean()) return {Trial::Status::kNeedsOneThread};
      trial.outcome.turns += other.outcome.turns;
      std::ranges::copy(other.outcome.output, std::back_inserter(trial.outcome.output));
      shadows.push_back(&worker.races.global_shadow());
    }
    if (!trial.clean() || check::GlobalShadow::overlap(shadows))
      return {Trial::Status::kNeedsOneThread};
  }
  if (plan.schedule.isolated) {
    std::ranges::stable_sort(trial.outcome.output, {}, [](const auto& line) { return line.first; });
  }
  return trial;
}

Trial Runner::State::attempt(const Plan& plan) {
  const std::shared_ptr<const machine::Run> run = prepare(plan.amendments);
  for (;;) {
    undo_.undo();
    heap_.undo();
    machine::Stage stage{*run, *settings_.gpu, plan.schedule, memory_, undo_, heap_, now_};
    stage.workers = std::min(plan.threads, run->blocks());
    stage.idle_turns = plan.idle_turns;
    if (plan.may_stand) {
      stage.wait_for_host = request_->wait_for_host;
      stage.progress = request_->progress;
    }
    speculation_.begin_try(memory_.allocation_count(), habits_ != nullptr && plan.amendments.none()
                                                           ? &habits_->mixed_sites
                                                           : nullptr);
    workers_used_ = run_workers(plan, stage);
    try {
      return gather(plan, run);
    } catch (const check::Mispredicted&) {
      continue;
    } catch (const machine::NeedsOtherBlocks&) {
      return {Trial::Status::kNeedsOtherBlocks};
    } catch (const machine::Observer::Stop&) {
      return {Trial::Status::kAnswered};
    } catch (const Unsupported&) {
      if (stage.workers == 1) throw;
      return {
          Trial::Status::kNeedsOneThread};  // one thread will meet the first in the program's order
    }
  }
}

Runner::Runner(memory::AddressSpace& memory, const Settings& settings)
    : state_(std::make_unique<State>(memory, settings)) {}

Runner::~Runner() = default;

const Settings& Runner::settings() const { return state_->settings_; }
void Runner::set_heap_limit(u64 bytes) { state_->heap_.set_limit(bytes); }
void Runner::begin(const Request& request) { state_->begin(request); }
Trial Runner::attempt(const Plan& plan) { return state_->attempt(plan); }
bool Runner::can_replay() const { return true; }

Trial Runner::attempt(Strategy strategy, u64 seed) {
  return attempt(plan_for(strategy, seed, *state_->request_, state_->settings_));
}

Trial Runner::first_pass(u64 seed) {
  Habits* const habits = state_->habits_;
  if (habits != nullptr && !habits->needs_other_blocks) {
    if (state_->settings_.jobs > 1 && !habits->needs_one_thread) {
      if (Trial trial = attempt(Strategy::kParallel, seed); trial.completed()) return trial;
      habits->needs_one_thread = true;
    }
    if (Trial trial = attempt(Strategy::kIsolated, seed); trial.completed()) return trial;
    habits->needs_other_blocks = true;
  }
  return attempt(Strategy::kInterleaved, seed);
}

Effects Runner::commit(const Trial& last) {
  constexpr u64 kLaunchNanoseconds = 4000, kTurnNanoseconds = 100;
  State& state = *state_;
  Effects effects{.ending = last.outcome.ending, .error_output = last.outcome.error_output};
  for (const auto& [block, text] : last.outcome.output) effects.output += text;
  effects.nanoseconds =
      kLaunchNanoseconds + last.outcome.turns * kTurnNanoseconds / state.settings_.gpu->sms;
  std::vector<const check::FootprintRecorder*> recorders;
  for (unsigned i = 0; i < state.workers_used_; ++i) {
    recorders.push_back(&state.workers_[i]->footprints);
    state.workers_[i]->races.release_memory();
  }
  if (state.request_->footprints) {
    effects.footprints = check::FootprintRecorder::collect(recorders, *last.run);
  }
  state.undo_.commit();
  state.heap_.commit();
  state.restrictions_.reset();
  state.now_ += effects.nanoseconds + last.outcome.turns * machine::kNanosecondsPerTurn;
  return effects;
}

void Runner::abandon() {
  state_->undo_.undo();
  state_->heap_.undo();
  state_->undo_.commit();
  state_->heap_.commit();
  state_->restrictions_.reset();
}

}  // namespace gridlock::run
