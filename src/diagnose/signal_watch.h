// Tells which primitive the two blocks of a race have built by hand, from the words that one wrote
// and the other waited on.
#pragma once

#include <map>

#include "check/races/race.h"
#include "diagnose/primitive.h"
#include "machine/port/access.h"

namespace gridlock::diagnose {

class SignalWatch {
 public:
  explicit SignalWatch(const check::Race& race) : race_(&race) {}

  void add(const machine::Access& access);
  Primitive primitive(const machine::Run& run) const;

 private:
  struct Word {
    bool is_written = false;          // by the first block
    bool is_counted = false;          // likewise
    bool is_counted_by_both = false;  // by the second too
    std::optional<u32> wait{};        // a site of the second block's, a polling one if any
  };

  const check::Race* race_;
  std::map<u64, Word> words_;                   // by address
  std::map<u32, std::optional<u64>> counters_;  // by site: the only word that it counts in, if so
};

}  // namespace gridlock::diagnose
