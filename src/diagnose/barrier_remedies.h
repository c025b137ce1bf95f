// The search for a fix of a barrier that some threads skip.
#pragma once

#include <optional>
#include <set>

#include "diagnose/experiments.h"
#include "diagnose/placement.h"

namespace gridlock::diagnose {

struct BarrierFix {
  Remedies remedies;
  bool is_for_other;               // the barrier in the branch is the fault's `other`
  std::set<Symptom::Key> removes;  // beside the symptom itself
};

// Tries a warp sync in the barrier's place, and a barrier for the threads that go round it. Of
// those that work, it gives the one that removes the most symptoms.
std::optional<BarrierFix> find_barrier_fix(const Symptom& symptom, Experiments& experiments);

}  // namespace gridlock::diagnose
