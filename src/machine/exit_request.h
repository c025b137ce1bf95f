// How an operation or an observer gets the interpreter out of its loop, with no exception.
#pragma once

#include "base/integers.h"

namespace gridlock::machine {

// Why an attempt was given up before its launch ended. What it did must then be undone.
enum class Interruption : u8 {
  kNone,
  kNeedsOtherBlocks,  // blocks ran apart, and a result could depend on another one's timing
  kNeedsReductions,   // in rounds, a cluster touched memory that a reduction of its own was yet to
                      // reach
  kMispredicted,      // a guess that spared the checks some work was wrong
  kOutOfWork,         // it passed its limit, so what it found is true but not all
  kAnswered,          // an observer has seen what it was there for
};

struct ExitRequest {
  // Operations before it may run one after another, with no look at anything else.
  u32 straight_end = 0;
  u64 work = 0;  // the operations that this thread has run for warps, in this attempt
  bool stopped = false;
  Interruption interruption = Interruption::kNone;

  void stop() {
    straight_end = 0;
    stopped = true;
  }
  void interrupt(Interruption why) {
    if (interruption == Interruption::kNone) interruption = why;
    stop();
  }
};

}  // namespace gridlock::machine
