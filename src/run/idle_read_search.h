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
  using Replay = std::function<Trial(const Plan&)>;

  // Null while none is known.
  const check::IdleReads* found() const { return idle_.empty() ? nullptr : &idle_; }

  // Replays the trial for its racing loads that are new. True if some of their reads are idle, so
  // that it must be made again. A load whose racing read is used joins `harmful`, and need not be
  // followed in later launches.
  bool examine(Trial& trial, Loads& harmful, const Replay& replay);

  // For a trial that was stopped on the way. In doubt, the answer is no.
  static bool are_all_used(const Trial& trial, const Replay& replay);

 private:
  Loads examined_;
  check::IdleReads idle_;
};

}  // namespace gridlock::run
