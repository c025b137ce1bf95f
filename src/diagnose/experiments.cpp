#include "diagnose/experiments.h"

#include <algorithm>

namespace gridlock::diagnose {
namespace {

// The budget counts work, not time, so that a report is the same on every machine.
constexpr std::uint64_t kLeastTurns = std::uint64_t{1} << 22;
constexpr std::uint64_t kLaunchesWorth = 12;

}  // namespace

Experiments::Experiments(Runner& runner, const std::vector<Symptom>& known, std::uint64_t turns)
    : runner_(runner), turns_left_(kLeastTurns + kLaunchesWorth * turns) {
  for (const Symptom& symptom : known) known_.insert(symptom.key);
}

std::optional<Experiments::Keys> Experiments::replay(Plan plan, unsigned round) {
  plan.schedule.seed += round;
  plan.may_stand = false;
  for (const Result& result : results_) {
    if (result.schedule == plan.schedule && result.amendments == plan.amendments)
      return result.keys;
  }
  ran_out_ |= results_.size() == kMaxReplays || turns_left_ == 0;
  if (ran_out_) return std::nullopt;
  Result& result = results_.emplace_back(Result{plan.schedule, plan.amendments, {}});
  if (const std::optional<Trial> trial = runner_.attempt(plan)) {
    turns_left_ -= std::min(turns_left_, trial->outcome.turns);
    Keys& keys = result.keys.emplace();
    for (const Symptom& symptom : symptoms_of(*trial)) keys.insert(symptom.key);
  }
  return result.keys;
}

bool Experiments::holds(const Symptom& symptom, const Plan& plan, unsigned seeds, bool gains_none) {
  for (unsigned round = 0; round < seeds; ++round) {
    const std::optional<Keys> keys = replay(plan, round);
    if (!keys || keys->contains(symptom.key)) return false;
    if (gains_none && !std::ranges::includes(known_, *keys)) return false;
  }
  return true;
}

bool Experiments::removes(const Symptom& symptom, const Plan& plan, unsigned seeds) {
  return holds(symptom, plan, seeds, false);
}

bool Experiments::fixes(const Symptom& symptom, const machine::Amendments& amendments,
                        unsigned seeds) {
  return holds(symptom, {symptom.schedule, amendments}, seeds, true);
}

}  // namespace gridlock::diagnose
