#include "diagnose/experiments.h"

#include <algorithm>

#include "diagnose/watches.h"

namespace gridlock::diagnose {
namespace {

// The budget counts work, not time, so that a report is the same on every machine.
constexpr std::uint64_t kLeastTurns = std::uint64_t{1} << 22;
constexpr std::uint64_t kLaunchesWorth = 12;

// A change that deadlocks the launch should not take much longer to show it than the launch took.
constexpr std::uint64_t kLeastIdleTurns = std::uint64_t{1} << 16;

bool adds_synchronization(const isa::Amendments& amendments) {
  using Change = isa::Amendments::Change;
  return std::ranges::any_of(amendments.changes, [](const Change& change) {
    return change.kind == Change::Kind::kBarrierBefore ||
           change.kind == Change::Kind::kWarpSyncBefore;
  });
}

// A change that mends one race leaves the others, whose effects come and go with the schedule.
bool may_follow_from_another(const Symptom& symptom, const Trial& trial) {
  if (symptom.follows_from) return true;
  if (!symptom.fault) return false;
  const machine::Fault& fault = *symptom.fault;
  return std::ranges::any_of(trial.races, [&](const check::Race& race) {
    return fault.kind == machine::Fault::Kind::kTrap ||
           (fault.kind == machine::Fault::Kind::kUndefinedRead &&
            race.subject.same_memory(fault.subject));
  });
}

}  // namespace

Experiments::Experiments(Runner& runner, const FindSuppressions& suppressions,
                         const std::vector<Symptom>& known, const machine::Outcome& outcome)
    : runner_(runner),
      suppressions_(suppressions),
      known_(known),
      launch_turns_(outcome.turns),
      turns_left_(kLeastTurns + kLaunchesWorth * outcome.turns),
      idle_turns_(outcome.hang
                      ? 4 * kLeastIdleTurns
                      : std::clamp(2 * outcome.turns, kLeastIdleTurns, machine::kIdleTurnBudget)) {
  for (const Symptom& symptom : known) {
    known_keys_.insert(symptom.key);
    for (const check::Race& race : symptom.races) {
      racing_.insert({symptom.site(race.first).instruction, symptom.site(race.second).instruction});
    }
  }
}

bool Experiments::take_replay() {
  if (!can_replay()) return false;
  ran_out_ |= replays_ == kMaxReplays || turns_left_ == 0;
  if (!ran_out_) ++replays_;
  return !ran_out_;
}

std::optional<Experiments::Shown> Experiments::replay(Plan plan, unsigned round) {
  plan.schedule.seed += round;
  plan.may_stand = false;
  plan.idle_turns = idle_turns_;
  for (const Result& result : results_) {
    if (result.schedule == plan.schedule && result.amendments == plan.amendments)
      return result.shown;
  }
  if (!take_replay()) return std::nullopt;
  Result& result = results_.emplace_back(Result{plan.schedule, plan.amendments, {}});
  DivergenceWatch watch(racing_);
  if (adds_synchronization(plan.amendments)) plan.tracer = &watch;
  if (const Trial trial = runner_.attempt(plan); trial.completed()) {
    turns_left_ -= std::min(turns_left_, trial.outcome.turns);
    Shown& shown = result.shown.emplace();
    for (const Symptom& symptom : symptoms_of(trial, suppressions_)) {
      shown.all.insert(symptom.key);
      if (!may_follow_from_another(symptom, trial)) shown.independent.insert(symptom.key);
    }
  }
  return result.shown;
}

// A replay that is stopped doesn't tell its length, so each counts as the whole launch.
bool Experiments::is_answered_by(machine::Observer& watch, const machine::Schedule& schedule) {
  if (!take_replay()) return false;
  turns_left_ -= std::min(turns_left_, launch_turns_);
  const Plan plan{
      .schedule = schedule, .may_stand = false, .tracer = &watch, .idle_turns = idle_turns_};
  return runner_.attempt(plan).status == Trial::Status::kAnswered;
}

bool Experiments::holds(const Symptom& symptom, const Plan& plan, unsigned seeds, bool gains_none) {
  for (unsigned round = 0; round < seeds; ++round) {
    const std::optional<Shown> shown = replay(plan, round);
    if (!shown || shown->all.contains(symptom.key)) return false;
    if (gains_none && !std::ranges::includes(known_keys_, shown->independent)) return false;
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
  return is_answered_by(watch, symptom.schedule);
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
  return !stores.empty() && is_answered_by(watch, read.schedule);
}

}  // namespace gridlock::diagnose
