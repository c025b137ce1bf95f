// What to try for a race that has a cause, but no verified fix.
#pragma once

#include "diagnose/diagnosis.h"

namespace gridlock::diagnose {

enum class Advice : u8 {
  kSupplyWhatIsMissing,  // as the cause names it
  kUseOneSize,
  kLetOneThreadWrite,
  kUpdateAtomically,
  kTestAndWriteAtomically,
  kSyncTheCluster,
  kSplitTheKernel,
  kUseTheAtomicsResult,
  kInitializeBeforeLaunch,
};

Advice advice_for(const Symptom& race, const Diagnosis& diagnosis);

// Of the symptom's first race.
bool mixes_atomic_and_plain(const Symptom& race);
bool mixes_sizes(const Symptom& race);

}  // namespace gridlock::diagnose
