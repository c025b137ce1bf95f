// From what a launch's trials showed to its defects. The steps, in order:
//   1. Each pair of accesses is matched against the suppressions, in all but its cause.
//   2. Replays find the cause and the fix of what is not suppressed already.
//   3. A fault is left out if it is shown to follow from an error that is not suppressed.
//   4. Races that are one fault are joined.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "diagnose/defect.h"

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

  // Adds what a trial shows to what the launch's other trials have.
  void collect(const Trial& trial, std::vector<Symptom>& symptoms) const;
  // Whether it is suppressed, or an earlier launch has shown as much.
  bool knows(const Symptom& symptom) const;
  // For the launch that the runner has begun. `outcome` is that of the trial which is to stand.
  Result diagnose(const std::vector<Symptom>& symptoms, const machine::Outcome& outcome);

 private:
  using Key = Symptom::Key;
  // The race that a fault follows from.
  struct Origin {
    Key race;
    bool by_fix;  // that race's own fix removes the fault
  };

  struct Known {
    check::Race::Distance reach;
    Diagnosis diagnosis;
  };

  bool find_causes(std::vector<Defect>& defects, Experiments& experiments);
  void drop_consequences(std::vector<Defect>& defects, Experiments& experiments);
  static std::optional<Origin> origin_of(const Symptom& fault, const std::vector<Defect*>& races,
                                         Experiments& experiments);

  Runner& runner_;
  FindSuppressions suppressions_;
  std::map<Key, Known> diagnoses_;
  std::map<std::pair<Key, std::set<Key>>, std::optional<Origin>> origins_;  // among those races
};

}  // namespace gridlock::diagnose
