#include "diagnose/diagnoser.h"

#include <algorithm>

#include "diagnose/advice.h"

namespace gridlock::diagnose {
namespace {

// For one launch. Each costs a replay.
constexpr unsigned kMaxTraces = 4;

// The first rule that matches takes the finding, so one that names a cause needs a diagnosis. So
// does a race between launches, which may turn out to be one between streams.
bool is_suppressed_whatever_its_cause(const Symptom::Key& key) {
  return !key.suppressions.empty() && !key.suppressions[0]->cause && !key.between_launches;
}

std::optional<machine::StaleRead> stale_read_of(const Symptom& symptom,
                                                const machine::Outcome& outcome) {
  for (const check::Race& race : symptom.races) {
    for (const machine::Place& place : {race.second, race.first}) {
      const auto found = outcome.stale_reads.find(place.site);
      if (found != outcome.stale_reads.end()) return found->second;
    }
  }
  return std::nullopt;
}

bool have_one_fix(const Defect& a, const Defect& b) {
  const bool other_memory = a.symptom.races[0].subject.kind != b.symptom.races[0].subject.kind;
  const auto are_alike = [&](const Remedy& one, const Remedy& other) {
    const bool is_for_one_memory = a.symptom.rules().barriers_name_memory &&
                                   (one.kind == Remedy::Kind::kBarrierBefore || one.for_block);
    return one.edits_like(other) && !(is_for_one_memory && other_memory);
  };
  return std::ranges::is_permutation(a.diagnosis.remedies, b.diagnosis.remedies, are_alike);
}

bool share_a_line(const Defect& group, const Symptom& race) {
  const auto shares = [&](const Defect& member) {
    return member.symptom.involves(race.key.one) || member.symptom.involves(race.key.other);
  };
  return shares(group) || std::ranges::any_of(group.likewise, shares);
}

// Races that one change removes are one fault; so are those of one line that get the same advice.
bool are_one_fault(const Defect& a, const Defect& b) {
  const Symptom::Key &one = a.symptom.key, &other = b.symptom.key;
  if (a.symptom.races.empty() || one.kind != other.kind || one.kernel != other.kernel ||
      a.cause() != b.cause() || a.severity() != b.severity() ||
      a.suppression() != b.suppression()) {
    return false;
  }
  if (!a.diagnosis.remedies.empty() || !b.diagnosis.remedies.empty()) return have_one_fix(a, b);
  const bool is_in_one_array = a.symptom.races[0].subject.same_memory(b.symptom.races[0].subject);
  return (a.diagnosis.cause == report::Cause::kNoSync || a.diagnosis.refills_early ||
          (is_in_one_array && a.diagnosis.cause != report::Cause::kNone)) &&
         advice_for(a.symptom, a.diagnosis) == advice_for(b.symptom, b.diagnosis) &&
         share_a_line(a, b.symptom);
}

std::vector<Defect> joined(std::vector<Defect> defects) {
  std::vector<Defect> all;
  for (Defect& defect : defects) {
    const auto same = std::ranges::find_if(
        all, [&](const Defect& other) { return are_one_fault(other, defect); });
    (same == all.end() ? all : same->likewise).push_back(std::move(defect));
  }
  return all;
}

}  // namespace

void Diagnoser::collect(const Trial& trial, std::vector<Symptom>& symptoms, bool is_better) const {
  for (Symptom& symptom : symptoms_of(trial, suppressions_)) {
    const auto same = std::ranges::find(symptoms, symptom.key, &Symptom::key);
    if (same == symptoms.end()) {
      symptoms.push_back(std::move(symptom));
    } else if ((same->follows_from && !symptom.follows_from) || symptom.reach() > same->reach() ||
               (is_better && symptom.reach() == same->reach() && !symptom.follows_from)) {
      *same = std::move(symptom);
    }
  }
}

bool Diagnoser::has_diagnosis(const Symptom& symptom) const {
  const auto known = diagnoses_.find(symptom.key);
  return known != diagnoses_.end() && known->second.reach >= symptom.reach();
}

bool Diagnoser::knows(const Symptom& symptom) const {
  return is_suppressed_whatever_its_cause(symptom.key) || has_diagnosis(symptom) ||
         consequences_.is_of_barrier(symptom.key);
}

// Every new symptom gets a guess before any gets a fix, which may use up the budget. True if it
// traced a race.
bool Diagnoser::find_causes(std::vector<Defect>& defects, Experiments& experiments) {
  std::vector<Defect*> fresh;
  for (Defect& defect : defects) {
    const Key& key = defect.symptom.key;
    if (!defect.diagnosis.remedies.empty()) continue;
    if (is_suppressed_whatever_its_cause(key)) {
      defect.diagnosis.status = Diagnosis::Status::kSkipped;
    } else if (has_diagnosis(defect.symptom)) {
      defect.diagnosis = diagnoses_.at(key).diagnosis;
    } else {
      defect.diagnosis = find_cause(defect.symptom, experiments, 1);
      fresh.push_back(&defect);
    }
  }
  unsigned traces = 0;
  for (Defect* const defect : fresh) {
    defect->diagnosis = confirm(defect->symptom, std::move(defect->diagnosis), experiments);
    diagnoses_.insert_or_assign(defect->symptom.key,
                                Known{defect->symptom.reach(), defect->diagnosis});
    if (defect->symptom.races.empty() || traces == kMaxTraces) continue;
    defect->trace = trace_race(runner_, defect->symptom, defect->diagnosis.remedies);
    ++traces;
  }
  return traces > 0;
}

Diagnoser::Result Diagnoser::diagnose(const std::vector<Symptom>& symptoms,
                                      const machine::Outcome& outcome) {
  std::vector<Defect> defects;
  for (const Symptom& symptom : symptoms) {
    Defect& defect = defects.emplace_back(Defect{symptom});
    defect.stale_read = stale_read_of(symptom, outcome);
    if (symptom.schedule.seed != runner_.settings().seed) defect.seed = symptom.schedule.seed;
  }
  Experiments experiments(runner_, suppressions_, symptoms, outcome, out_of_budget_);
  consequences_.fold_into_barriers(defects, experiments);
  const bool traced = find_causes(defects, experiments);
  consequences_.promote_warnings(defects, experiments);
  consequences_.fold_into_races(defects, experiments);
  out_of_budget_ += experiments.ran_out() ? 1 : 0;
  // Even where no replay shows it, such a barrier is the likeliest cause of the rest.
  std::ranges::stable_partition(defects, [](const Defect& defect) {
    return defect.symptom.key.kind == report::Kind::kBarrierDivergence;
  });
  return {joined(std::move(defects)), traced || experiments.replayed()};
}

}  // namespace gridlock::diagnose
