#include "diagnose/consequences.h"

#include <algorithm>

namespace gridlock::diagnose {
namespace {

constexpr std::size_t kMostBarriers = 4;

// What a race plainly does to a read of its own memory needs no mention.
bool is_read_of_raced_memory(const Symptom& fault, const Symptom& race) {
  return fault.key.kind == report::Kind::kUninitializedRead &&
         std::ranges::any_of(race.races, [&](const check::Race& pair) {
           return pair.subject.same_memory(fault.fault.value().subject);
         });
}

// The earliest first, since threads that have missed one barrier pair up the later ones wrongly.
std::vector<Defect*> divergent_barriers(std::vector<Defect>& defects) {
  std::vector<Defect*> barriers;
  for (Defect& defect : defects) {
    if (defect.symptom.key.kind == report::Kind::kBarrierDivergence &&
        defect.suppression() == nullptr) {
      barriers.push_back(&defect);
    }
  }
  std::ranges::stable_sort(barriers, {}, [](const Defect* one) { return one->symptom.seen_at; });
  return barriers;
}

}  // namespace

void Consequences::fold_into_barriers(std::vector<Defect>& defects, Experiments& experiments) {
  std::set<Key> all, dropped, kept;
  for (const Defect& defect : defects) all.insert(defect.symptom.key);
  for (Defect* const barrier : divergent_barriers(defects)) {
    const Key& key = barrier->symptom.key;
    if (dropped.contains(key) || kept.size() == kMostBarriers || !experiments.can_replay())
      continue;
    kept.insert(key);
    const auto [known, is_new] = barrier_fixes_.try_emplace({key, all});
    std::optional<BarrierFix>& fix = known->second;
    if (is_new) fix = find_barrier_fix(barrier->symptom, experiments);
    if (!fix) continue;
    of_barriers_.insert(key);
    barrier->diagnosis.remedies = fix->remedies;
    machine::Fault& fault = barrier->symptom.fault.value();
    if (fix->is_for_other && fault.other) std::swap(fault.at, *fault.other);
    for (const Defect& other : defects) {
      const Symptom& symptom = other.symptom;
      if (!fix->removes.contains(symptom.key) || other.suppression() != nullptr ||
          kept.contains(symptom.key)) {
        continue;
      }
      barrier->leads_to_error |=
          other.severity() == report::Severity::kError || !symptom.races.empty();
      // A hang says who waits where, and so keeps a finding of its own.
      if (symptom.hang || dropped.insert(symptom.key).second)
        barrier->consequences.push_back(symptom);
    }
  }
  of_barriers_.insert(dropped.begin(), dropped.end());
  std::erase_if(defects,
                [&](const Defect& defect) { return dropped.contains(defect.symptom.key); });
}

void Consequences::promote_warnings(std::vector<Defect>& defects, Experiments& experiments) {
  for (Defect& race : defects) {
    if (race.symptom.races.empty() || race.diagnosis.remedies.empty() ||
        race.severity() == report::Severity::kError || race.suppression() != nullptr) {
      continue;
    }
    for (const Defect& error : defects) {
      if (!error.symptom.races.empty() || !error.fails_the_check()) continue;
      const auto [known, is_new] = leads_to_.try_emplace({race.symptom.key, error.symptom.key});
      if (is_new)
        known->second = experiments.fixes(error.symptom, amendments_for(race.diagnosis.remedies));
      race.leads_to_error |= known->second;
      if (known->second && error.symptom.hang) race.consequences.push_back(error.symptom);
    }
  }
}

std::optional<Consequences::Origin> Consequences::origin_of(const Symptom& fault,
                                                            const std::vector<Defect*>& races,
                                                            Experiments& experiments) {
  std::vector<const Defect*> fixable;
  Remedies all;
  for (const Defect* const race : races) {
    const Remedies& remedies = race->diagnosis.remedies;
    if (remedies.empty()) continue;
    if (experiments.fixes(fault, amendments_for(remedies))) return Origin{race->symptom.key, true};
    fixable.push_back(race);
    for (const Remedy& remedy : remedies) {
      if (std::ranges::none_of(all, [&](const Remedy& kept) { return kept.edits_like(remedy); }))
        all.push_back(remedy);
    }
  }
  // Each of several races may be enough to cause it.
  if (fixable.size() > 1 && experiments.fixes(fault, amendments_for(all)))
    return Origin{fixable[0]->symptom.key, false};
  if (fault.key.kind != report::Kind::kUninitializedRead) return std::nullopt;
  // A read that outlives a race's fix is a fault of its own, whatever bytes the two share.
  for (const Defect* const race : races) {
    const bool is_untried = race->diagnosis.remedies.empty() || experiments.ran_out();
    if (is_untried && experiments.initializes(race->symptom, fault))
      return Origin{race->symptom.key, false};
  }
  return std::nullopt;
}

void Consequences::fold_into_races(std::vector<Defect>& defects, Experiments& experiments) {
  std::set<Key> errors, race_keys, dropped;
  std::vector<Defect*> races;
  for (Defect& defect : defects) {
    if (!defect.fails_the_check()) continue;
    errors.insert(defect.symptom.key);
    if (defect.symptom.races.empty()) continue;
    race_keys.insert(defect.symptom.key);
    races.push_back(&defect);
  }
  for (const Defect& defect : defects) {
    const Symptom& symptom = defect.symptom;
    if (symptom.follows_from && errors.contains(*symptom.follows_from)) {
      dropped.insert(symptom.key);
      continue;
    }
    if (!symptom.fault || races.empty() || defect.suppression() != nullptr ||
        !defect.consequences.empty())
      continue;
    const auto [known, is_new] = origins_.try_emplace({symptom.key, race_keys});
    std::optional<Origin>& origin = known->second;
    if (is_new) origin = origin_of(symptom, races, experiments);
    if (!origin) continue;
    dropped.insert(symptom.key);
    for (Defect* const race : races) {
      if (origin->by_fix && race->symptom.key == origin->race &&
          (race->leads_to_error || !is_read_of_raced_memory(symptom, race->symptom))) {
        race->consequences.push_back(symptom);
      }
    }
  }
  std::erase_if(defects,
                [&](const Defect& defect) { return dropped.contains(defect.symptom.key); });
}

}  // namespace gridlock::diagnose
