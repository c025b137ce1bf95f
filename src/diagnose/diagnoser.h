// From what a launch's trials showed to its defects. The steps, in order:
//   1. Each pair of accesses is matched against the suppressions, in all but its cause.
//   2. A barrier that threads skip gets its fix, and takes in what follows from it.
//   3. Replays find the cause and the fix of what else is not suppressed already.
//   4. A fault is left out if it is shown to follow from an error that is not suppressed.
//   5. Races that are one fault are joined.
#pragma once

#include <map>
#include <vector>

#include "diagnose/consequences.h"

namespace gridlock::diagnose {

// One for a Runner. It remembers what replays showed, so that a fault which comes again in a later
// launch costs none.
class Diagnoser {
 public:
  struct Result {
    std::vector<Defect> defects;
    bool replayed = false;  // memory is then as the last replay left it
  };

  Diagnoser(Runner& runner, FindSuppressions suppressions)
      : runner_(runner), suppressions_(std::move(suppressions)) {}

  // Adds what a trial shows to what the launch's other trials have. Of two symptoms that say as
  // much, the earlier stays, unless the trial `is_better` to replay.
  void collect(const Trial& trial, std::vector<Symptom>& symptoms, bool is_better = false) const;
  // Whether it is suppressed, or an earlier launch has shown as much.
  bool knows(const Symptom& symptom) const;
  // For the launch that the runner has begun. `outcome` is that of the trial which is to stand.
  Result diagnose(const std::vector<Symptom>& symptoms, const machine::Outcome& outcome);

 private:
  using Key = Symptom::Key;
  struct Known {
    check::Race::Distance reach;
    Diagnosis diagnosis;
  };

  bool find_causes(std::vector<Defect>& defects, Experiments& experiments);
  bool has_diagnosis(const Symptom& symptom) const;

  Runner& runner_;
  FindSuppressions suppressions_;
  std::map<Key, Known> diagnoses_;
  Consequences consequences_;
  unsigned out_of_budget_ = 0;  // launches
};

}  // namespace gridlock::diagnose
