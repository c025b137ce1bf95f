#include "run/workers.h"

#include <algorithm>
#include <exception>

#include "base/unsupported.h"
#include "check/check.h"
#include "check/hangs/hang_proof.h"
#include "check/races/race_detector.h"
#include "check/streams/footprint_recorder.h"
#include "machine/scheduler/scheduler.h"
#include "run/sharing_watch.h"

namespace gridlock::run {
namespace {

using machine::Interruption;

Trial::Status status_after(Interruption interruption) {
  return interruption == Interruption::kNeedsOtherBlocks ? Trial::Status::kNeedsOtherBlocks
         : interruption == Interruption::kOutOfWork      ? Trial::Status::kOutOfWork
         : interruption == Interruption::kAnswered       ? Trial::Status::kAnswered
                                                         : Trial::Status::kCompleted;
}

}  // namespace

struct Workers::Worker {
  std::vector<machine::Observer*> begin_checks(const machine::RunContext& context, const Job& job) {
    const Plan& plan = job.plan;
    std::vector<machine::Observer*> observers;
    // A run has one tracker of values, and the checks have their own.
    if (plan.tracer != nullptr && plan.tracer->value_tracker() != nullptr) return {plan.tracer};
    if (context.checked) {
      races.begin(context.run, plan.schedule.isolated, job.speculation, plan.shortcuts,
                  job.idle_reads);
      observers.push_back(&races);
      for (const auto& check : checks) {
        if (check->begin(context.run)) observers.push_back(check.get());
      }
    } else if (context.workers > 1) {
      sharing.begin(job.speculation);
      observers.push_back(&sharing);
    }
    if (job.request.footprints && plan.may_stand) {
      footprints.begin(context.run, job.request.host_clock);
      observers.push_back(&footprints);
    }
    if (plan.tracer != nullptr) observers.push_back(plan.tracer);
    return observers;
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

  void look_out(machine::RunContext& context, const Job& job,
                const machine::Outcome& outcome) const {
    if (job.lookout == nullptr) return;
    Trial so_far = with_findings(
        {.interruption = Interruption::kOutOfWork, .faults = outcome.faults, .work = outcome.work},
        context.checked);
    if (so_far.clean()) return;
    so_far.run = job.run;
    so_far.schedule = job.plan.schedule;
    if (context.workers > 1) {
      context.cancelled = true;  // one thread alone has to find it again
    } else if ((*job.lookout)(so_far)) {
      context.work_limit = 0;
    }
  }

  void run(machine::RunContext& context, const Job& job) {
    const std::vector<machine::Observer*> observers = begin_checks(context, job);
    const machine::Checkpoint checkpoint = [&](const machine::Outcome& outcome,
                                               const machine::Place& place) {
      if (job.request.running) job.request.running(context.run.site(place.site), outcome.work);
      look_out(context, job, outcome);
    };
    try {
      trial = with_findings(scheduler.run(context, observers, hangs, checkpoint), context.checked);
    } catch (const Unsupported&) {
      look_out(context, job, scheduler.so_far());
      throw;
    }
  }

  machine::Scheduler scheduler;
  check::RaceDetector races;
  std::vector<std::unique_ptr<check::Check>> checks = check::make_checks();
  check::HangProof hangs;
  check::FootprintRecorder footprints;
  SharingWatch sharing;
  Trial trial;
  std::exception_ptr failure;
};

Workers::Workers() = default;
Workers::~Workers() = default;

Trial Workers::run(machine::RunContext& context, const Job& job) {
  while (workers_.size() < context.workers) workers_.push_back(std::make_unique<Worker>());
  if (context.workers == 1) {
    used_ = 1;
    workers_[0]->run(context, job);
    Trial& trial = workers_[0]->trial;
    trial.status = status_after(trial.outcome.interruption);
    return std::move(trial);
  }
  used_ = pool_.run(context.workers, [&](unsigned index) {
    Worker& worker = *workers_[index];
    worker.failure = nullptr;
    try {
      worker.run(context, job);
    } catch (...) {
      worker.failure = std::current_exception();
      context.cancelled = true;
    }
  });
  // Whatever one of several threads meets, one thread alone will meet the first in the blocks'
  // order.
  Trial all;
  for (const auto& worker : std::span(workers_).first(used_)) {
    const machine::Outcome& own = worker->trial.outcome;
    if (worker->failure) return {Trial::Status::kNeedsOneThread};
    if (own.interruption != Interruption::kNone) {
      return {.status = status_after(own.interruption), .outcome = own};
    }
    if (!worker->trial.clean() || !own.undefined_copies.empty())
      all.status = Trial::Status::kNeedsOneThread;
    all.outcome.turns += own.turns;
    all.outcome.work += own.work;
    std::ranges::copy(own.output, std::back_inserter(all.outcome.output));
  }
  if (all.completed() && used_ > 1 && shared_bytes(context.checked))
    all.status = Trial::Status::kNeedsOneThread;
  return all;
}

// Whether one thread wrote bytes that another touched.
bool Workers::shared_bytes(bool checked) const {
  std::vector<const check::GlobalShadow*> shadows;
  std::vector<const SharingWatch*> watches;
  for (const auto& worker : std::span(workers_).first(used_)) {
    shadows.push_back(&worker->races.global_shadow());
    watches.push_back(&worker->sharing);
  }
  return checked ? check::GlobalShadow::overlap(shadows) : SharingWatch::conflict(watches);
}

std::vector<memory::Footprint> Workers::footprints(const machine::Run& run) const {
  std::vector<const check::FootprintRecorder*> recorders;
  for (const auto& worker : std::span(workers_).first(used_))
    recorders.push_back(&worker->footprints);
  return check::FootprintRecorder::collect(recorders, run);
}

void Workers::release_memory() {
  for (const auto& worker : workers_) worker->races.release_memory();
}

}  // namespace gridlock::run
