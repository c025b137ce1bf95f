// The ways to run a launch, from the quickest to the most faithful.
#pragma once

#include "isa/decode/compile.h"
#include "machine/observer.h"
#include "machine/run_context.h"
#include "run/request.h"

namespace gridlock::run {

enum class Strategy : u8 {
  kParallel,     // each cluster runs to its end alone, on any of the host's threads
  kIsolated,     // likewise, on one thread, so that findings come in the order of the blocks
  kRounds,       // many are resident, on all threads, and meet in their strong accesses
  kInterleaved,  // a few clusters are resident and take turns, and more start when those wait
  kFullGpu,      // as many are resident as the GPU holds, and each SM has its L1
  kTimed,        // likewise, and the warps run as a real GPU's usually would
};

// All that decides one attempt.
struct Plan {
  machine::Schedule schedule;
  isa::Amendments amendments{};
  unsigned threads = 1;
  bool may_stand = true;     // false if it is sure to be undone
  bool counts_races = true;  // else the first between two sites is enough
  machine::Observer* tracer = nullptr;
  u64 idle_turns = machine::kIdleTurnBudget;
  u64 work_limit = machine::kNoWorkLimit;  // it is lifted once the host has answered a wait
  // False turns off speculation, the TLB and the shadow's compact forms. Tests compare the two.
  bool shortcuts = true;
};

// Whether a launch is large enough for rounds to pay. Even seeds are for exploring, which an
// interleaved run does better.
bool suits_rounds(const Request& request, u64 seed);

Plan plan_for(Strategy strategy, u64 seed, const Request& request, const Settings& settings);

}  // namespace gridlock::run
