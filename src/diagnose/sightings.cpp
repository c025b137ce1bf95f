#include "diagnose/sightings.h"

#include <algorithm>

#include "diagnose/waiver.h"

namespace gridlock::diagnose {
namespace {

// Each stop comes four times as late as the last, so the restarts add
// at most a third to a launch.
constexpr u64 kBackOff = 4;

}  // namespace

void Sightings::add(const Trial& trial) {
  if (!sight_) return;
  std::vector<Symptom> symptoms;
  diagnoser_.collect(trial, symptoms);
  const std::size_t before = defects_.size();
  for (Symptom& symptom : symptoms) {
    if (diagnoser_.knows(symptom) || !seen_.emplace(symptom.key, symptom.reach()).second) continue;
    due_at_ = std::min(due_at_, kBackOff * symptom.seen_at + kLongLaunch);
    defects_.push_back({std::move(symptom), {.status = Diagnosis::Status::kPending}});
  }
  if (defects_.size() != before) sight_(defects_);
}

void Sightings::diagnose(const Trial& so_far) {
  due_at_ = machine::kNoWorkLimit;
  std::vector<Symptom> symptoms;
  diagnoser_.collect(so_far, symptoms);
  // On a copy, so that a launch which ends gets the same report however long it took.
  defects_ = Diagnoser(diagnoser_).diagnose(symptoms, so_far.outcome).defects;
  std::erase_if(defects_, [&](const Defect& defect) { return diagnoser_.knows(defect.symptom); });
  sight_(defects_);
}

}  // namespace gridlock::diagnose
