// What the two threads of a race did around it.
#pragma once

#include <array>
#include <optional>

#include "diagnose/placement.h"
#include "diagnose/primitive.h"

namespace gridlock::diagnose {

struct Trace {
  // The first thread's sites from its access on, and the second's up to its access. Beside those
  // two, they are only the signal between the threads and what orders memory on the way to it.
  std::array<std::vector<u32>, 2> sites;
  std::optional<std::array<u32, 2>> sms{};  // none if no replay reached the race
  Primitive primitive = Primitive::kNone;   // through which their blocks talked
};

// Replays the launch up to the symptom's first race. The steps on the remedies' lines are kept too.
Trace trace_race(Runner& runner, const Symptom& symptom, const Remedies& remedies);

}  // namespace gridlock::diagnose
