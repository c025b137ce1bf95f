#include "diagnose/experiments.h"

#include <algorithm>

#include "diagnose/watches.h"

namespace gridlock::diagnose {
namespace {

// The budget counts effort, not time, so that a report is the same on every machine.
constexpr std::uint64_t kLeastBudget = std::uint64_t{1} << 27;
constexpr std::uint64_t kReplaysWorth = 12;

// A replay of a long launch goes this far past twice the work at which the symptoms came.
constexpr std::uint64_t kHorizon = std::uint64_t{1} << 22;
constexpr std::uint64_t kFirstLook = std::uint64_t{1} << 19;
// A replay of a short one is given up as endless at so many times its work, and this much more.
constexpr std::uint64_t kLongestDetour = 4;
constexpr std::uint64_t kLeastDetour = std::uint64_t{1} << 20;

// Any change moves the schedule, and so loses a symptom that only some schedules show. In a launch
// of at most this work such a symptom must stay away on many more seeds.
constexpr std::uint64_t kCheapLaunch = std::uint64_t{1} << 18;
constexpr unsigned kSeedsIfRare = 48;

// A change that deadlocks the launch should not take much longer to show it than the launch took.
constexpr std::uint64_t kLeastIdleTurns = std::uint64_t{1} << 16;

bool adds_synchronization(const isa::Amendments& amendments) {
  using Change = isa::Amendments::Change;
  return std::ranges::any_of(amendments.changes, [](const Change& change) {
    return Change::meets_before(change.kind) ||
           std::ranges::count(Change::kAtBranch, change.kind) != 0;
  });
}

// A change that mends one race leaves the others, whose effects come and go with the schedule.
bool may_follow_from_another(const Symptom& symptom, const Trial& trial) {
  if (symptom.follows_from) return true;
  if (!symptom.fault) return false;
  const machine::Fault& fault = *symptom.fault;
  return std::ranges::any_of(trial.races, [&](const check::Race& race) {
    return symptom.key.kind == report::Kind::kApiError ||
           (fault.kind == machine::Fault::Kind::kUndefinedRead &&
            race.subject.same_memory(fault.subject));
  });
}

}  // namespace

Experiments::Experiments(Runner& runner, const FindSuppressions& suppressions,
                         const std::vector<Symptom>& known, const machine::Outcome& outcome,
                         unsigned out_of_budget)
    : runner_(runner),
      suppressions_(suppressions),
      known_(known),
      idle_turns_(outcome.hang
                      ? 4 * kLeastIdleTurns
                      : std::clamp(2 * outcome.turns, kLeastIdleTurns, machine::kIdleTurnBudget)) {
  std::uint64_t latest = 0;
  for (const Symptom& symptom : known) {
    latest = std::max(latest, symptom.seen_at);
    known_keys_.insert(symptom.key);
    for (const check::Race& race : symptom.races) {
      racing_.insert({symptom.site(race.first).instruction, symptom.site(race.second).instruction});
    }
  }
  const std::uint64_t horizon = 2 * latest + kHorizon, work = std::max(outcome.work, latest);
  replays_whole_ = outcome.interruption == machine::Interruption::kNone &&
                   outcome.ending == machine::Ending::kFinished && work <= horizon;
  is_cheap_ = replays_whole_ && work <= kCheapLaunch;
  work_limit_ = replays_whole_ ? kLongestDetour * work + kLeastDetour : horizon;
  whole_work_ = replays_whole_ ? work : horizon;
  weight_ = std::max<std::uint64_t>(outcome.effort() / (outcome.work + 1), 1);
  work_left_ =
      kLeastBudget / weight_ + (kReplaysWorth >> std::min(out_of_budget, 3U)) * whole_work_;
}

Trial Experiments::attempt(Plan plan) {
  plan.may_stand = plan.counts_races = false;
  plan.idle_turns = idle_turns_;
  plan.work_limit = std::min(plan.work_limit, work_limit_);
  Trial trial = runner_.attempt(plan);
  work_left_ -= std::min(work_left_, trial.outcome.work);
  return trial;
}

bool Experiments::take_replay() {
  if (!can_replay()) return false;
  ran_out_ |= replays_ == kMaxReplays || work_left_ == 0;
  if (!ran_out_) ++replays_;
  return !ran_out_;
}

std::optional<Experiments::Shown> Experiments::replay(Plan plan, unsigned round,
                                                      std::uint64_t limit) {
  plan.work_limit = limit;
  plan.schedule.seed += round;
  for (const Result& result : results_) {
    if (result.schedule == plan.schedule && result.amendments == plan.amendments &&
        result.limit >= limit)
      return result.shown;
  }
  if (!take_replay()) return std::nullopt;
  if (round >= kSeeds) --replays_;  // only their work limits those
  Result& result = results_.emplace_back(Result{plan.schedule, plan.amendments, limit, {}});
  DivergenceWatch watch(racing_);
  if (adds_synchronization(plan.amendments)) plan.tracer = &watch;
  if (const Trial trial = attempt(plan);
      replays_whole_ && limit == machine::kNoWorkLimit ? trial.completed() : trial.counts()) {
    Shown& shown = result.shown.emplace(Shown{});
    shown.has_hung = trial.outcome.hang.has_value();
    for (const Symptom& symptom : symptoms_of(trial, suppressions_)) {
      shown.all.insert(symptom.key);
      if (!may_follow_from_another(symptom, trial)) shown.independent.insert(symptom.key);
    }
  }
  return result.shown;
}

bool Experiments::is_answered_by(machine::Observer& watch, Plan plan) {
  plan.tracer = &watch;
  return take_replay() && attempt(std::move(plan)).status == Trial::Status::kAnswered;
}

bool Experiments::is_rare(const Symptom& symptom) {
  for (unsigned round = 1; is_cheap_ && round < kSeeds; ++round) {
    const std::optional<Shown> shown = replay({symptom.schedule}, round);
    if (shown && !shown->all.contains(symptom.key)) return true;
  }
  return false;
}

// Most changes fail, and the start of a long launch is enough to show that.
bool Experiments::comes_again_soon(const Symptom& symptom, const Plan& plan) {
  const std::uint64_t limit = 2 * symptom.seen_at + kFirstLook / weight_;
  if (limit > whole_work_ / 4) return false;
  const std::optional<Shown> shown = replay(plan, 0, limit);
  return !shown || shown->all.contains(symptom.key);
}

bool Experiments::holds(const Symptom& symptom, const Plan& plan, unsigned seeds, bool gains_none) {
  if (comes_again_soon(symptom, plan)) return false;
  if (is_rare(symptom)) seeds = kSeedsIfRare;
  for (unsigned round = 0; round < seeds; ++round) {
    const std::optional<Shown> shown = replay(plan, round);
    if (!shown || shown->all.contains(symptom.key)) return false;
    // The timed schedule was chosen for getting past a hang, which may hide the symptom.
    if (shown->has_hung && symptom.schedule.timed) return false;
    if (gains_none && round < kSeeds && !std::ranges::includes(known_keys_, shown->independent))
      return false;
  }
  return true;
}

bool Experiments::removes(const Symptom& symptom, const Plan& plan, unsigned seeds) {
  return holds(symptom, plan, seeds, false);
}

bool Experiments::fixes(const Symptom& symptom, const isa::Amendments& amendments, unsigned seeds) {
  return holds(symptom, {symptom.schedule, amendments}, seeds, true);
}

bool Experiments::is_harmless(const Symptom& symptom, const isa::Amendments& amendments) {
  const std::optional<Shown> shown = replay({symptom.schedule, amendments}, 0);
  return shown && std::ranges::includes(known_keys_, shown->independent);
}

bool Experiments::has_several_writers(const Symptom& symptom) {
  const check::Race& race = symptom.races[0];
  if (race.first_wrote && race.second_wrote) return true;
  WriterWatch watch(race);
  return is_answered_by(watch, {symptom.schedule});
}

bool Experiments::initializes(const Symptom& race, const Symptom& read) {
  const machine::Fault& fault = read.fault.value();
  if (!race.involves(line_of(read.site(fault.at)))) return false;
  std::set<const ptx::Instruction*> stores;
  for (const check::Race& pair : race.races) {
    if (!pair.subject.same_memory(fault.subject)) continue;
    for (const machine::Place& place : {pair.first, pair.second}) {
      // An update would have needed a first value itself.
      const isa::Site& site = race.site(place);
      if (site.kind != isa::Site::Kind::kStore || site.facts->read_modify_write) continue;
      if (overlap(pair.subject, fault.subject)) return true;
      stores.insert(site.instruction);
    }
  }
  StoreWatch watch(stores, fault);
  return !stores.empty() && is_answered_by(watch, {read.schedule});
}

}  // namespace gridlock::diagnose
