// Why a race or a hang happens, and what would fix it, found by experiment.
#pragma once

#include "diagnose/experiments.h"
#include "diagnose/placement.h"

namespace gridlock::diagnose {

struct Diagnosis {
  enum class Status : u8 {
    kTested,
    kOutOfBudget,    // the cause is a guess
    kNotReplayable,  // the host may have seen the launch's writes, and the cause needs a replay
    kPending,        // it has only been seen so far
    kSkipped,        // it is suppressed, whatever its cause
  };

  report::Cause cause = report::Cause::kNone;
  bool lost_update = false;  // both threads read, change and write the word
  Remedies remedies{};       // together, verified
  Status status = Status::kTested;
};

// The weakest blanket hypothesis that removes the symptom on so many seeds names its cause.
Diagnosis find_cause(const Symptom& symptom, Experiments& experiments, unsigned seeds);

// Narrows a race's cause to the fewest changes at single lines. That may correct the cause.
void find_remedies(const Symptom& symptom, Diagnosis& diagnosis, Experiments& experiments);

// Both, from a cause that find_cause guessed on one seed. A fix is verified on all seeds, and so
// proves its cause; without one, the cause has to hold on all by itself.
Diagnosis confirm(const Symptom& symptom, Diagnosis guess, Experiments& experiments);

}  // namespace gridlock::diagnose
