// What to try for a race that has a cause, but no verified fix.
#pragma once

#include "diagnose/diagnosis.h"

namespace gridlock::diagnose {

enum class Advice : u8 {
  kSupplyWhatIsMissing,  // as the cause names it
  kAddStage,
  kSplitTheStatement,
  kUseOneSize,
  kLetOneThreadWrite,
  kUpdateAtomically,
  kTestAndWriteAtomically,
  kSyncTheCluster,
  kSplitTheKernel,
  kUseTheAtomicsResult,
  kInitializeBeforeLaunch,
  kStoreAtomically,
};

Advice advice_for(const Symptom& race, const Diagnosis& diagnosis);

// Only the blocks of a cluster can reach each other's shared memory.
bool is_in_cluster(const check::Race& race);

// Of the symptom's first race.
bool mixes_atomic_and_plain(const Symptom& race);
bool clears_beside_atomics(const Symptom& race);  // a plain store, and an atomic that no loop polls
bool mixes_sizes(const Symptom& race);

}  // namespace gridlock::diagnose
