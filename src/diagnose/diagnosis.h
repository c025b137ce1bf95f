// Why a race or a hang happens, and what would fix it, found by experiment.
#pragma once

#include "diagnose/experiments.h"
#include "diagnose/placement.h"
#include "diagnose/wait_story.h"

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
  bool refills_early = false;        // a copy replaces another's data before that is read
  std::vector<WaitStory> stories{};  // of a hang's waiters
};

// Whether a replay with every block resident at once would fit in memory.
bool can_all_be_resident(const machine::Run& run);

// The weakest blanket hypothesis that removes the symptom on so many seeds names its cause.
Diagnosis find_cause(const Symptom& symptom, Experiments& experiments, unsigned seeds);

// Narrows a race's cause to the fewest changes at single lines. That may correct the cause.
void find_remedies(const Symptom& symptom, Diagnosis& diagnosis, Experiments& experiments);

// Both, from a cause that find_cause guessed on one seed. A fix is verified on all seeds, and so
// proves its cause; without one, the cause has to hold on all by itself.
Diagnosis confirm(const Symptom& symptom, Diagnosis guess, Experiments& experiments);

}  // namespace gridlock::diagnose
