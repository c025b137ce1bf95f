// What the two threads of a race did around it.
#pragma once

#include <array>
#include <deque>
#include <optional>

#include "diagnose/symptom.h"

namespace gridlock::diagnose {

struct Trace {
  // The first thread's sites from its access on, and the second's up to its access.
  std::array<std::deque<u32>, 2> sites;
  std::optional<std::array<u32, 2>> sms{};  // none if no replay reached the race
};

// Replays the launch up to the symptom's first race.
Trace trace_race(Runner& runner, const Symptom& symptom);

}  // namespace gridlock::diagnose
