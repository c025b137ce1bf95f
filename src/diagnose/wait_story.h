// What became of the words that the threads of a hang are waiting on.
#pragma once

#include <optional>
#include <vector>

#include "diagnose/experiments.h"

namespace gridlock::diagnose {

struct WaitStory {
  struct Write {
    machine::Place by;
    u64 value;
  };

  // Of a flag or a counter. `write` replaced the awaited value, if that is known, or else came
  // last.
  std::optional<Write> write{};
  std::optional<u64> awaited{};  // the word held it once, and it would have ended the wait
  bool is_counter = false;
  // Of an mbarrier: how many phases have ended, and how many had when the thread last got past it.
  u64 phases = 0;
  u64 phases_seen = 0;
};

// One for each of the hang's waiters, from one replay. None if that could not be made.
std::vector<WaitStory> find_wait_stories(const Symptom& symptom, const machine::Hang& hang,
                                         Experiments& experiments);

}  // namespace gridlock::diagnose
