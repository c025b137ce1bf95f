#pragma once

#include <vector>

#include "diagnose/narrator.h"

namespace gridlock::diagnose {

// Replays the launch up to a race, and adds to its finding where both threads ran, and what they
// did around it.
void trace_race(Runner& runner, const Narrator& narrator, const Diagnosis& diagnosis,
                report::Finding& finding);

}  // namespace gridlock::diagnose
