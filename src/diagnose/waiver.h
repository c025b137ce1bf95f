// A racing access takes many times as long to check as a correct one, and a launch with a finding
// runs on one core. So once a shared array has failed the check thousands of times, the rest of a
// long launch is run without looking for races in that array. The verdict can't change: it is an
// error already.
#pragma once

#include "diagnose/symptom.h"

namespace gridlock::diagnose {

// In work: about a second.
inline constexpr u64 kLongLaunch = u64{1} << 25;

// Whether an attempt that is still running has so much left to do that it pays to stop it for that.
bool is_worth_a_waiver(const Trial& so_far);

// Marks the symptoms that end the checks of their arrays, and gives a bit for each such array.
u64 waive_arrays(std::vector<Symptom>& symptoms);

}  // namespace gridlock::diagnose
