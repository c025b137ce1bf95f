#pragma once

#include <vector>

#include "diagnose/narrator.h"

namespace gridlock::diagnose {

// Replays the launch up to a race, and tells what its two threads did between their accesses, with
// the steps that the remedies add.
std::vector<report::Timeline> trace_race(Runner& runner, const Narrator& narrator,
                                         const Diagnosis& diagnosis);

}  // namespace gridlock::diagnose
