// Why a race or a hang happens, and what would fix it, found by experiment.
#pragma once

#include "diagnose/experiments.h"
#include "diagnose/placement.h"

namespace gridlock::diagnose {

struct Diagnosis {
  report::Cause cause = report::Cause::kNone;
  bool lost_update = false;  // both threads read, change and write the word
  Remedies remedies{};       // together, verified
  bool out_of_budget = false;
};

// The weakest blanket hypothesis that removes the symptom on so many seeds names its cause.
Diagnosis find_cause(const Symptom& symptom, Experiments& experiments, unsigned seeds);

// Narrows a race's cause to the fewest changes at single lines. That may correct the cause.
void find_remedies(const Symptom& symptom, Diagnosis& diagnosis, Experiments& experiments);

// Both, from a cause that find_cause guessed on one seed. A fix is verified on all seeds, and so
// proves its cause; without one, the cause has to hold on all by itself.
Diagnosis confirm(const Symptom& symptom, Diagnosis guess, Experiments& experiments);

// The launch's faults that merely follow from a data race: its fix removes them too.
std::vector<const Symptom*> consequences_of(const Symptom& race, const Diagnosis& diagnosis,
                                            Experiments& experiments);

}  // namespace gridlock::diagnose
