#include "device/checked_run.h"

#include <algorithm>
#include <utility>

#include "diagnose/waiver.h"

namespace gridlock::device {
namespace {

using machine::Ending;
using run::Trial;

// Another schedule may take a path that never ends. It gets so many times the first one's work.
constexpr u64 kLongestDetour = 16;
constexpr u64 kLeastDetour = u64{1} << 22;

// In effort: about half a second. With every block resident, a launch no longer fits the CPU's
// cache.
constexpr u64 kLongestOnFullGpu = u64{1} << 25;

// A launch that has hung may have much left to do: a few seconds' worth is run.
constexpr u64 kWorkBehindHang = u64{1} << 26;
constexpr u64 kIdleTurnsAside = u64{1} << 18;

// By default a launch that synchronizes gets more schedules, for as long as they fit this work.
constexpr unsigned kMostDefaultSchedules = 8;
constexpr u64 kExploringPerLaunch = u64{1} << 18;
constexpr u64 kWorkToStart = u64{1} << 10;  // what even an empty attempt costs

bool may_depend_on_order(const machine::Run& run) {
  return std::ranges::any_of(run.grids(), [](const machine::Grid& grid) {
    return std::ranges::any_of(grid.program->sites, &isa::Site::strong);
  });
}

class Trials {
 public:
  Trials(run::Runner& runner, diagnose::Diagnoser& diagnoser, const run::Request& request,
         const diagnose::Sight& sight)
      : runner_(runner), diagnoser_(diagnoser), request_(request), sightings_(diagnoser, sight) {}

  CheckedRun run() {
    runner_.begin(request_, [this](const Trial& so_far) { return look_out(so_far); });
    run_first_pass();
    if (request_.tentative && standing_.outcome.ending == Ending::kHung) {
      runner_.abandon();
      return {{Ending::kPostponed}};
    }
    undone_ = standing_.is_undone;
    look_at(standing_);
    const u64 first_work = standing_.outcome.work;
    const u64 work_limit = kLongestDetour * first_work + kLeastDetour;
    // Only a program that races can see the L1, or how full the GPU is.
    if (!standing_.races.empty() && runner_.can_replay() &&
        standing_.outcome.effort() <= kLongestOnFullGpu)
      take(runner_.attempt(run::Strategy::kFullGpu, seed(), work_limit), true);
    for (unsigned done = 1; wants_schedule(done, first_work); ++done)
      take(runner_.first_pass(seed() + done, work_limit), false);
    const bool wants_usual = runner_.settings().usual_timing && !symptoms_.empty();
    if (request_.checked && !runner_.host_has_run()) {
      if (wants_usual || has_hung()) run_timed(work_limit);
      if (standing_.outcome.hang) run_forgiving(*standing_.outcome.hang, work_limit);
    }

    diagnose::Diagnoser::Result found;
    if (!symptoms_.empty()) found = diagnoser_.diagnose(symptoms_, standing_.outcome);
    // After a hang nothing can read memory, and proving it again would take long.
    if ((undone_ || found.replayed) && runner_.can_replay() &&
        standing_.outcome.ending != Ending::kHung) {
      standing_ = waived_ != 0 && standing_.clean() ? runner_.first_pass(seed())  // on all cores
                                                    : runner_.attempt({standing_.schedule});
    }
    for (diagnose::Defect& defect : found.defects) defect.is_unlucky = is_unlucky(defect);
    CheckedRun result{runner_.commit(standing_), std::move(found.defects)};
    add_undefined_copies(result);
    return result;
  }

 private:
  u64 seed() const { return runner_.settings().seed; }

  bool look_out(const Trial& so_far) {
    sightings_.add(so_far);
    tries_waiver_ = is_first_pass_ && may_waive_ && !runner_.host_has_run() &&
                    diagnose::is_worth_a_waiver(so_far);
    if (tries_waiver_) return true;
    if (!sightings_.is_due(so_far)) return false;
    if (!runner_.can_replay()) sightings_.diagnose(so_far);
    return is_first_pass_ && runner_.can_replay();
  }

  // A long launch is stopped for the diagnosis of what it has shown, since it may never end.
  void run_first_pass() {
    for (;;) {
      standing_ = runner_.first_pass(seed());
      if (standing_.completed()) break;
      if (!tries_waiver_ || waive(standing_)) sightings_.diagnose(standing_);
    }
    is_first_pass_ = false;
  }

  // What the stopped trial has shown is kept, since the next will not show it again.
  bool waive(const Trial& stopped) {
    std::vector<diagnose::Symptom> symptoms = symptoms_;
    diagnoser_.collect(stopped, symptoms);
    const u64 arrays = diagnose::waive_arrays(symptoms) & ~waived_;
    may_waive_ = arrays != 0 && runner_.uses_racing_reads(stopped);
    if (!may_waive_) return false;
    symptoms_ = std::move(symptoms);
    waived_ |= arrays;
    runner_.waive(arrays);
    return true;
  }

  void look_at(const Trial& trial, bool is_better = false) {
    if (trial.clean()) return;
    sightings_.add(trial);
    diagnoser_.collect(trial, symptoms_, is_better);
  }

  bool has_hung() const {
    return std::ranges::any_of(symptoms_, [](const auto& one) { return one.hang.has_value(); });
  }

  // It is undone, and so waits for no host and no other work. A hang in it proves nothing.
  Trial attempt_aside(run::Plan plan, u64 work_limit) {
    plan.may_stand = false;
    plan.idle_turns = kIdleTurnsAside;
    plan.work_limit = work_limit + (has_hung() ? kWorkBehindHang : 0);
    undone_ = true;
    return runner_.attempt(plan);
  }

  // Most hangs need bad luck. Where the usual timing has none, it shows the faults behind the hang,
  // and the program goes on to those of its later launches.
  void run_timed(u64 work_limit) {
    const bool wants_usual = runner_.settings().usual_timing, had_hung = has_hung();
    Trial trial = attempt_aside(
        plan_for(run::Strategy::kTimed, seed(), request_, runner_.settings()), work_limit);
    const bool hangs = std::exchange(trial.outcome.hang, std::nullopt).has_value();
    look_at(trial, had_hung && !hangs);
    if (!trial.completed() || hangs) return;
    if (wants_usual) diagnoser_.collect(trial, usual_symptoms_.emplace());
    const std::optional<machine::Hang>& hang = standing_.outcome.hang;
    if (wants_usual || (hang && hang->proved)) standing_ = std::move(trial);
  }

  // Other hangs come of what this GPU is like. The faults behind them are faults on any GPU.
  void run_forgiving(const machine::Hang& hang, u64 work_limit) {
    machine::Schedule schedule = standing_.schedule;
    schedule.independent_warps = hang.in_lockstep;
    schedule.all_resident =
        hang.blocks_unstarted != 0 && diagnose::can_all_be_resident(*standing_.run);
    schedule.ignores_exited_warps =
        hang.warps_exited != 0 && runner_.settings().gpu->barrier_awaits_exited_warps;
    if (schedule == standing_.schedule) return;
    Trial trial = attempt_aside({schedule}, work_limit);
    const bool hangs = std::exchange(trial.outcome.hang, std::nullopt).has_value();
    look_at(trial, !hangs);
  }

  bool is_unlucky(const diagnose::Defect& defect) const {
    const auto is_usual = [&](const diagnose::Defect& any) {
      return !usual_symptoms_ ||
             std::ranges::count(*usual_symptoms_, any.symptom.key, &diagnose::Symptom::key) != 0;
    };
    return !is_usual(defect) && std::ranges::none_of(defect.likewise, is_usual);
  }

  void take(Trial trial, bool should_stand) {
    // It may only be waiting for work that has yet to run.
    const bool is_open = request_.tentative && trial.outcome.hang && !runner_.host_has_run();
    if (is_open) trial.outcome.hang.reset();
    look_at(trial);
    undone_ = !runner_.host_has_run() && (!should_stand || !trial.completed() || is_open);
    if (undone_) return;
    standing_ = std::move(trial);
    undone_ = standing_.is_undone;
  }

  bool wants_schedule(unsigned done, u64 work) {
    if (!request_.checked || runner_.host_has_run()) return false;
    if (const unsigned asked = runner_.settings().schedules; asked != 0) return done < asked;
    work += kWorkToStart;
    return done < kMostDefaultSchedules && done * work <= kExploringPerLaunch &&
           standing_.outcome.ending == Ending::kFinished && may_depend_on_order(*standing_.run) &&
           runner_.afford_exploring(work);
  }

  void add_undefined_copies(CheckedRun& result) const {
    for (const machine::UndefinedCopy& copy : standing_.outcome.undefined_copies) {
      // A read that races with its write has a finding already.
      const auto raced = [&](const diagnose::Defect& defect) {
        return defect.fails_the_check() &&
               std::ranges::any_of(defect.symptom.races, [&](const check::Race& race) {
                 return race.subject.same_memory(copy.fault.subject);
               });
      };
      if (std::ranges::any_of(result.defects, raced)) continue;
      Trial alone{.run = standing_.run, .schedule = standing_.schedule};
      alone.outcome.faults.add(copy.fault);
      std::vector<diagnose::Symptom> symptoms;
      diagnoser_.collect(alone, symptoms);
      result.undefined_copies.emplace_back(diagnose::Defect{symptoms.at(0)}, copy);
    }
  }

  run::Runner& runner_;
  diagnose::Diagnoser& diagnoser_;
  const run::Request& request_;
  diagnose::Sightings sightings_;
  std::vector<diagnose::Symptom> symptoms_;
  std::optional<std::vector<diagnose::Symptom>> usual_symptoms_;  // if asked for, and known
  Trial standing_;
  u64 waived_ = 0;  // see diagnose/waiver.h
  bool may_waive_ = true;
  bool tries_waiver_ = false;  // the first pass was stopped for that
  bool is_first_pass_ = true;
  bool undone_ = false;  // memory is not as the standing trial left it
};

}  // namespace

CheckedRun run_checked(run::Runner& runner, diagnose::Diagnoser& diagnoser,
                       const run::Request& request, const diagnose::Sight& sight) {
  return Trials(runner, diagnoser, request, sight).run();
}

}  // namespace gridlock::device
