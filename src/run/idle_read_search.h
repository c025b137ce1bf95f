// Tells the racing reads of a launch whose values are used from those that are idle.
#pragma once

#include <functional>
#include <set>

#include "check/races/idle_reads.h"
#include "run/strategy.h"
#include "run/trial.h"

namespace gridlock::run {

class IdleReadSearch {
 public:
  using Loads = std::set<const ptx::Instruction*>;

  // Null while none is known.
  const check::IdleReads* found() const { return idle_.empty() ? nullptr : &idle_; }

  // Replays the trial if it has a racing load that is new, and then returns true. A load whose
  // racing read is used joins `harmful`, and need not be followed in later launches.
  bool examine(const Trial& trial, Loads& harmful, const std::function<Trial(const Plan&)>& replay);

 private:
  Loads examined_;
  check::IdleReads idle_;
};

}  // namespace gridlock::run
