// What a launch has shown before it is over, so that nothing is lost if it never is.
#pragma once

#include <functional>
#include <set>

#include "diagnose/diagnoser.h"

namespace gridlock::diagnose {

// Is given all the new defects that are known so far, each time that they change.
using Sight = std::function<void(const std::vector<Defect>&)>;

// For one launch.
class Sightings {
 public:
  Sightings(const Diagnoser& diagnoser, const Sight& sight)
      : diagnoser_(diagnoser), sight_(sight) {}

  void add(const Trial& trial);
  // The trial has gone on so long since a new symptom that it is worth stopping for its cause.
  bool is_due(const Trial& so_far) const { return so_far.outcome.work >= due_at_; }
  // Finds causes and fixes by replays, if those can be made. The launch must then start again.
  void diagnose(const Trial& so_far);

 private:
  const Diagnoser& diagnoser_;
  const Sight& sight_;
  std::set<std::pair<Symptom::Key, check::Race::Distance>> seen_;
  std::vector<Defect> defects_;
  u64 due_at_ = machine::kNoWorkLimit;
};

}  // namespace gridlock::diagnose
