#include "diagnose/runner.h"

#include <algorithm>
#include <exception>

#include "check/barrier_check.h"
#include "check/footprint_recorder.h"
#include "check/peer_exit_check.h"
#include "check/race_detector.h"
#include "machine/scheduler.h"
#include "report/unsupported.h"

namespace gridlock::diagnose {
namespace {

// A small grid is interleaved fully. Of a large one, few enough blocks start to stay in the CPU's
// cache: with 16, CUB's sort took half as long again. Even seeds are for exploring, and start more.
constexpr unsigned kSmallGrid = 16;
constexpr unsigned kFewClusters = 3;
constexpr unsigned kManyClusters = 64;
constexpr std::uint64_t kWorkspaceBytes = 64;

}  // namespace

struct Runner::Worker {
  machine::Scheduler scheduler;
  check::RaceDetector races;
  check::BarrierCheck barriers;
  check::PeerExitCheck peers;
  check::FootprintRecorder footprints;
  machine::Outcome outcome;
  std::exception_ptr failure;
};

Runner::Runner(memory::AddressSpace& memory, const Settings& settings)
    : memory_(memory), settings_(settings), heap_(memory) {}

Runner::~Runner() = default;

void Runner::begin(const Request& request) {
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

std::shared_ptr<machine::Run> Runner::prepare(const machine::Amendments& amendments) {
  auto run = std::make_shared<machine::Run>();
  for (std::size_t i = 0; i < request_->launches.size(); ++i) {
    const machine::Launch& launch = request_->launches[i];
    run->add({launch,
              amendments.none() ? launch.kernel->program : compile(*launch.kernel, amendments),
              *settings_.gpu, launch.cooperative ? workspaces_[i]->address : 0});
  }
  return run;
}

unsigned Runner::run_workers(const Plan& plan, machine::Stage& stage) {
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

std::optional<Trial> Runner::gather(const Plan& plan, std::shared_ptr<const machine::Run> run) {
  for (unsigned i = 0; i < workers_used_; ++i) {
    if (workers_[i]->failure) std::rethrow_exception(workers_[i]->failure);
  }
  Trial trial{std::move(run), plan.schedule, std::move(workers_[0]->outcome),
              workers_[0]->races.races()};

  if (workers_used_ > 1) {
    std::vector<const check::GlobalShadow*> shadows{&workers_[0]->races.global_shadow()};
    for (unsigned i = 1; i < workers_used_; ++i) {
      Worker& worker = *workers_[i];
      const Trial other{nullptr, {}, std::move(worker.outcome), worker.races.races()};
      if (!other.clean()) return std::nullopt;
      trial.outcome.turns += other.outcome.turns;
      std::ranges::copy(other.outcome.output, std::back_inserter(trial.outcome.output));
      shadows.push_back(&worker.races.global_shadow());
    }
    if (!trial.clean() || check::GlobalShadow::overlap(shadows)) return std::nullopt;
  }
  if (plan.schedule.isolated) {
    std::ranges::stable_sort(trial.outcome.output, {}, [](const auto& line) { return line.first; });
  }
  return trial;
}

std::optional<Trial> Runner::attempt(const Plan& plan) {
  const std::shared_ptr<const machine::Run> run = prepare(plan.amendments);
  for (;;) {
    undo();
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
      return std::nullopt;
    } catch (const report::Unsupported&) {
      if (stage.workers == 1) throw;
      return std::nullopt;  // one thread will meet the first in the program's order
    }
  }
}

Trial Runner::first_pass(std::uint64_t seed) {
  if (habits_ != nullptr && !habits_->needs_other_blocks) {
    Plan plan{{.seed = seed, .isolated = true}};
    if (settings_.jobs > 1 && !habits_->needs_one_thread) {
      plan.threads = settings_.jobs;
      if (std::optional<Trial> trial = attempt(plan)) return std::move(*trial);
      habits_->needs_one_thread = true;
      plan.threads = 1;
    }
    if (std::optional<Trial> trial = attempt(plan)) return std::move(*trial);
    habits_->needs_other_blocks = true;
  }
  const report::Index3& grid = request_->launches[0].grid;
  const bool is_small = std::uint64_t{grid[0]} * grid[1] * grid[2] <= kSmallGrid;
  const unsigned clusters = is_small || seed % 2 == 0 ? kManyClusters : kFewClusters;
  return attempt({{.seed = seed, .first_clusters = clusters}}).value();
}

void Runner::undo() {
  undo_.undo();
  heap_.undo();
}

std::uint64_t Runner::duration_of(const Trial& trial, const machine::Gpu& gpu) {
  constexpr std::uint64_t kLaunchNanoseconds = 4000, kTurnNanoseconds = 100;
  return kLaunchNanoseconds + trial.outcome.turns * kTurnNanoseconds / gpu.sms;
}

std::vector<memory::Footprint> Runner::commit(const Trial& last) {
  std::vector<memory::Footprint> footprints;
  std::vector<const check::FootprintRecorder*> recorders;
  for (unsigned i = 0; i < workers_used_; ++i) recorders.push_back(&workers_[i]->footprints);
  if (request_->footprints) footprints = check::FootprintRecorder::collect(recorders, *last.run);
  for (unsigned i = 0; i < workers_used_; ++i) workers_[i]->races.release_memory();
  undo_.commit();
  heap_.commit();
  now_ += duration_of(last, *settings_.gpu) + last.outcome.turns * machine::kNanosecondsPerTurn;
  return footprints;
}

}  // namespace gridlock::diagnose
