#pragma once

#include "base/integers.h"

namespace gridlock {

// SplitMix64: the same numbers from every standard library.
class Random {
 public:
  explicit Random(u64 seed = 0) : state_(mix(seed)) {}

  static constexpr u64 mix(u64 bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }
  u32 next() { return mix(state_ += 0x9E3779B97F4A7C15) >> 32; }
  u32 below(u64 limit) { return next() * limit >> 32; }

 private:
  u64 state_;
};

}  // namespace gridlock
