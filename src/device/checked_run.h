// One request from its first trial to the one that stands.
#pragma once

#include <vector>

#include "diagnose/sightings.h"
#include "run/runner.h"

namespace gridlock::device {

struct CheckedRun {
  run::Effects effects;  // it ends as kPostponed if a tentative request hung
  std::vector<diagnose::Defect> defects{};
  // Each is a defect if the host reads its bytes.
  std::vector<std::pair<diagnose::Defect, machine::UndefinedCopy>> undefined_copies{};
};

// Throws Unsupported and std::bad_alloc.
CheckedRun run_checked(run::Runner& runner, diagnose::Diagnoser& diagnoser,
                       const run::Request& request, const diagnose::Sight& sight = {});

}  // namespace gridlock::device
