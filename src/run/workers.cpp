#include "run/workers.h"

#include <algorithm>
#include <set>

#include "check/check.h"
#include "check/hangs/hang_proof.h"
#include "check/races/race_detector.h"
#include "check/streams/footprint_recorder.h"
#include "machine/scheduler/rounds.h"
#include "run/round_watch.h"
#include "run/sharing_watch.h"
#include "run/worker_speculation.h"

namespace gridlock::run {
namespace {

using machine::Interruption;

Trial::Status status_after(Interruption interruption) {
  return interruption == Interruption::kNeedsOtherBlocks ||
                 interruption == Interruption::kNeedsReductions
             ? Trial::Status::kNeedsOtherBlocks
         : interruption == Interruption::kOutOfWork ? Trial::Status::kOutOfWork
         : interruption == Interruption::kAnswered  ? Trial::Status::kAnswered
                                                    : Trial::Status::kCompleted;
}

}  // namespace

struct Workers::Worker {
  void begin_checks(const machine::RunContext& context, const Job& job) {
    const Plan& plan = job.plan;
    observers.clear();
    speculation.begin(job.speculation);
    // A run has one tracker of values, and the checks have their own.
    if (plan.tracer != nullptr && plan.tracer->value_tracker() != nullptr)
      return observers.push_back(plan.tracer);
    if (context.checked) {
      races.begin(context.run, plan.schedule, speculation, plan.shortcuts, job.idle_reads);
      races.waive(job.waived_arrays, job.waived_from);
      if (!plan.counts_races) races.count_only_first();
      observers.push_back(&races);
      for (const auto& check : checks) {
        if (check->begin(context.run)) observers.push_back(check.get());
      }
    } else if (context.workers > 1 && plan.schedule.rounds) {
      observers.push_back(&round_watch);
    } else if (context.workers > 1) {
      sharing.begin(speculation);
      observers.push_back(&sharing);
    }
    if (job.request.footprints && plan.may_stand) {
      footprints.begin(context.run, job.request.host_clock);
      observers.push_back(&footprints);
    }
    if (plan.tracer != nullptr) observers.push_back(plan.tracer);
  }

  Trial with_findings(machine::Outcome outcome, bool checked) const {
    Trial all{.outcome = std::move(outcome)};
    if (!checked) return all;
    all.races = races.races();
    for (const auto& check : checks) {
      for (const machine::Fault& fault : check->faults().all()) all.outcome.faults.add(fault);
    }
    return all;
  }

  void look_out(machine::RunContext& context, const Job& job, const machine::Outcome& outcome,
                u32 block = ~0U) const {
    if (job.lookout == nullptr) return;
    Trial so_far = with_findings({.interruption = Interruption::kOutOfWork,
                                  .faults = outcome.faults,
                                  .work = outcome.work,
                                  .strong_lanes = outcome.strong_lanes},
                                 context.checked);
    if (so_far.clean()) return;
    so_far.run = job.run;
    so_far.schedule = job.plan.schedule;
    so_far.running_block = block;
    if (context.workers > 1) {
      context.cancelled = true;  // one thread alone has to find it again
    } else if ((*job.lookout)(so_far)) {
      context.work_limit = 0;
    }
  }

  void begin(machine::RunContext& context, const Job& job) {
    has_failed = false;
    begin_checks(context, job);
    checkpoint = [this, &context, &job](const machine::Outcome& outcome,
                                        const machine::Place& place) {
      if (job.request.running) job.request.running(context.run.site(place.site), outcome.work);
      look_out(context, job, outcome, place.block);
    };
    scheduler.begin(context, observers, hangs, checkpoint);
  }

  // One of several threads only notes what was thrown.
  template <class Step>
  void guard(machine::RunContext& context, const Job& job, Step step) {
    try {
      step();
    } catch (...) {
      if (context.workers == 1) {
        look_out(context, job, scheduler.so_far());
        throw;
      }
      has_failed = context.cancelled = true;
    }
  }

  Trial end(bool checked) { return with_findings(scheduler.end(), checked); }

  machine::Scheduler scheduler;
  machine::SeatRunner seats;
  WorkerSpeculation speculation;
  check::RaceDetector races;
  std::vector<std::unique_ptr<check::Check>> checks = check::make_checks();
  check::HangProof hangs;
  check::FootprintRecorder footprints;
  SharingWatch sharing;
  RoundWatch round_watch;
  std::vector<machine::Observer*> observers;
  machine::Checkpoint checkpoint;
  bool takes_part = false;
  bool has_failed = false;
};

Workers::Workers() = default;
Workers::~Workers() = default;

Trial Workers::run(machine::RunContext& context, const Job& job) {
  while (workers_.size() < context.workers) workers_.push_back(std::make_unique<Worker>());
  used_.clear();
  bool is_unsuited = false;
  if (context.schedule.rounds) {
    is_unsuited = !run_rounds(context, job);
  } else {
    run_freely(context, job);
  }
  if (used_.size() > 1 && std::ranges::none_of(used_, &Worker::has_failed) && wrote_twice()) {
    job.speculation.found_rewrite();
    return {.outcome = {.interruption = Interruption::kMispredicted}};
  }
  Trial trial = context.workers == 1 ? used_[0]->end(context.checked) : join_trials(context);
  if (trial.status == Trial::Status::kNeedsOneThread) return trial;
  if (is_unsuited) trial.outcome.interruption = Interruption::kNeedsOtherBlocks;
  trial.status = status_after(trial.outcome.interruption);
  return trial;
}

void Workers::run_freely(machine::RunContext& context, const Job& job) {
  const machine::Grid& grid = context.run.grids()[0];
  pool_.run(context.workers, [&](unsigned index) {
    Worker& worker = *workers_[index];
    worker.takes_part = index == 0 || context.next_cluster < grid.blocks / grid.cluster_blocks;
    if (!worker.takes_part) return;
    worker.guard(context, job, [&] {
      worker.begin(context, job);
      worker.scheduler.run();
    });
  });
  for (const auto& worker : std::span(workers_).first(context.workers)) {
    if (worker->takes_part) used_.push_back(worker.get());
  }
}

bool Workers::run_rounds(machine::RunContext& context, const Job& job) {
  const u32 threads = context.workers;
  if (threads > 1) owners_.begin();
  requests_.begin(threads, owners_);
  accesses_.begin(threads, owners_);
  std::vector<machine::SeatRunner*> runners;
  for (u32 index = 0; index < threads; ++index) {
    Worker& worker = *used_.emplace_back(workers_[index].get());
    worker.begin(context, job);
    worker.seats.begin(worker.scheduler, requests_, index, threads);
    worker.round_watch.begin(worker.speculation, accesses_, index);
    if (threads > 1 && context.checked)
      worker.races.join_team(workers_[0]->races, accesses_, index);
    runners.push_back(&worker.seats);
  }
  machine::Rounds rounds(context, runners);
  const ThreadPool::Task compute = [&](unsigned index) {
    used_[index]->guard(context, job, [&] { runners[index]->compute(rounds.round()); });
  };
  const ThreadPool::Task exchange = [&](unsigned index) {
    used_[index]->guard(context, job, [&] { runners[index]->exchange(); });
  };
  const auto must_stop = [&](const Worker* worker) {
    return worker->seats.has_stopped() ||
           (threads > 1 && context.checked && worker->races.has_certain_race());
  };
  const auto shares_bytes = [](const Worker* worker) { return worker->round_watch.has_conflict(); };
  machine::Rounds::State state = machine::Rounds::State::kRunning;
  for (; state == machine::Rounds::State::kRunning; state = rounds.after_round()) {
    pool_.run(threads, compute);
    if (!context.cancelled) pool_.run(threads, exchange);
    used_[0]->has_failed |= context.cancelled || std::ranges::any_of(used_, shares_bytes);
    if (used_[0]->has_failed || std::ranges::any_of(used_, must_stop)) return true;
  }
  return state == machine::Rounds::State::kFinished;
}

// Whatever one of several threads meets, one thread alone will meet the first in the blocks' order.
Trial Workers::join_trials(const machine::RunContext& context) {
  Trial all;
  bool needs_one_thread = false;
  std::set<Interruption> reasons;
  for (Worker* const worker : used_) {
    if (worker->has_failed) return {Trial::Status::kNeedsOneThread};
    const Trial own = worker->end(context.checked);
    needs_one_thread |= !own.clean() || !own.outcome.undefined_copies.empty();
    all.outcome.interruption = std::max(all.outcome.interruption, own.outcome.interruption);
    if (own.outcome.interruption != Interruption::kNone) reasons.insert(own.outcome.interruption);
    all.outcome.turns += own.outcome.turns;
    all.outcome.work += own.outcome.work;
    all.outcome.strong_lanes += own.outcome.strong_lanes;
    std::ranges::copy(own.outcome.output, std::back_inserter(all.outcome.output));
  }
  if (all.outcome.interruption == Interruption::kMispredicted) return all;
  // Which of two reasons comes first depends on the order of the seats.
  needs_one_thread |= reasons.size() > 1;
  const bool is_complete = all.outcome.interruption == Interruption::kNone;
  if (needs_one_thread || (is_complete && context.schedule.isolated && used_.size() > 1 &&
                           shared_bytes(context.checked)))
    return {Trial::Status::kNeedsOneThread};
  return all;
}

// Whether one thread wrote bytes that another touched.
bool Workers::shared_bytes(bool checked) {
  std::vector<const check::GlobalShadow*> shadows;
  std::vector<const SharingWatch*> watches;
  std::size_t pages = 0;
  for (const Worker* const worker : used_) {
    pages += shadows.emplace_back(&worker->races.global_shadow())->pages();
    watches.push_back(&worker->sharing);
  }
  if (!checked) return SharingWatch::conflict(watches);
  return in_any_part(
      [&](u32 part, u32 parts) { return check::GlobalShadow::overlap(shadows, part, parts); },
      pages);
}

bool Workers::wrote_twice() {
  std::vector<const WrittenBytes*> all;
  std::size_t pages = 0;
  for (const Worker* const worker : used_) {
    pages += all.emplace_back(&worker->speculation.written())->pages();
  }
  return in_any_part([&](u32 part, u32 parts) { return WrittenBytes::overlap(all, part, parts); },
                     pages);
}

bool Workers::in_any_part(const std::function<bool(u32, u32)>& overlaps, std::size_t pages) {
  constexpr std::size_t kPagesWorthAThread = 32;
  std::atomic<bool> overlap = false;
  const auto parts = static_cast<unsigned>(std::min(used_.size(), pages / kPagesWorthAThread + 1));
  pool_.run(parts, [&](unsigned part) {
    try {
      if (overlaps(part, parts)) overlap = true;
    } catch (const std::bad_alloc&) {
      overlap = true;
    }
  });
  return overlap;
}

std::vector<memory::Footprint> Workers::footprints(const machine::Run& run) const {
  std::vector<const check::FootprintRecorder*> recorders;
  for (const Worker* const worker : used_) recorders.push_back(&worker->footprints);
  return check::FootprintRecorder::collect(recorders, run);
}

void Workers::release_memory() {
  for (const auto& worker : workers_) {
    worker->races.release_memory();
    worker->speculation.release_memory();
  }
}

}  // namespace gridlock::run
