#pragma once

#include "machine/outcome.h"

namespace gridlock::check {

// The first race between two sites at one distance, and how many there were.
struct Race {
  enum class Kind : u8 {
    kData,
    kVolatile,
    kReadOnlyLoad,
    kInFlight,  // with a copy or a wgmma that was issued before, and not waited for
    kNoProxyFence,
    kNoProductFence,  // wgmma.fence
  };
  enum class Distance : u8 { kWarp, kBlock, kGrid };

  // Proving that two accesses are unordered can take a long search, so counting stops here.
  static constexpr u32 kMostCounted = 4096;

  Kind kind;
  Distance distance;
  machine::Place first;  // in the order in which they ran
  machine::Place second;
  bool first_wrote;
  bool second_wrote;
  machine::Subject subject;
  u64 count = 1;
  u64 seen_at = 0;  // the work done when it first happened
};

}  // namespace gridlock::check
