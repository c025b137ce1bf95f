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

bool adds_meetings(const isa::Amendments& amendments) {
  using Change = isa::Amendments::Change;
  return std::ranges::any_of(amendments.changes, [](const Change& change) {
    return change.kind == Change::Kind::kBarrierBefore ||
           change.kind == Change::Kind::kWarpSyncBefore;
  });
}

}  // namespace

Experiments::Experiments(Runner& runner, const std::vector<Symptom>& known,
                         const machine::Outcome& outcome)
    : runner_(runner),
      known_(known),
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

std::optional<Experiments::Keys> Experiments::replay(Plan plan, unsigned round) {
  plan.schedule.seed += round;
  plan.may_stand = false;
  plan.idle_turns = idle_turns_;
  for (const Result& result : results_) {
    if (result.schedule == plan.schedule && result.amendments == plan.amendments)
      return result.keys;
  }
  ran_out_ |= results_.size() == kMaxReplays || turns_left_ == 0;
  if (ran_out_) return std::nullopt;
  replayed_ = true;
  Result& result = results_.emplace_back(Result{plan.schedule, plan.amendments, {}});
  DivergenceWatch watch(racing_);
  if (adds_meetings(plan.amendments)) plan.tracer = &watch;
  if (const Trial trial = runner_.attempt(plan); trial.completed()) {
    turns_left_ -= std::min(turns_left_, trial.outcome.turns);
    Keys& keys = result.keys.emplace();
    for (const Symptom& symptom : symptoms_of(trial)) keys.insert(symptom.key);
  }
  return result.keys;
}

bool Experiments::holds(const Symptom& symptom, const Plan& plan, unsigned seeds, bool gains_none) {
  for (unsigned round = 0; round < seeds; ++round) {
    const std::optional<Keys> keys = replay(plan, round);
    if (!keys || keys->contains(symptom.key)) return false;
    if (gains_none && !std::ranges::includes(known_keys_, *keys)) return false;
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
  const std::optional<Keys> keys = replay({symptom.schedule, amendments}, 0);
  return keys && std::ranges::includes(known_keys_, *keys);
}

bool Experiments::has_several_writers(const Symptom& symptom) {
  const check::Race& race = symptom.races[0];
  if (race.first_wrote && race.second_wrote) return true;
  replayed_ = true;
  WriterWatch watch(race);
  const Plan plan{.schedule = symptom.schedule,
                  .may_stand = false,
                  .tracer = &watch,
                  .idle_turns = idle_turns_};
  return runner_.attempt(plan).status == Trial::Status::kAnswered;
}

}  // namespace gridlock::diagnose
