#pragma once

#include <vector>

#include "machine/warp.h"

namespace gridlock::machine {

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

// An unordered set of warps, each of which knows its place in it.
template <u32 Warp::*kPlace>
class WarpList {
 public:
  void add(Warp& warp) {
    if (warp.*kPlace != Warp::kNowhere) return;
    warp.*kPlace = warps_.size();
    warps_.push_back(&warp);
  }
  void remove(Warp& warp) {
    if (warp.*kPlace == Warp::kNowhere) return;
    Warp* const last = warps_.back();
    warps_[warp.*kPlace] = last;
    last->*kPlace = warp.*kPlace;
    warps_.pop_back();
    warp.*kPlace = Warp::kNowhere;
  }
  void clear() { warps_.clear(); }

  bool empty() const { return warps_.empty(); }
  std::size_t size() const { return warps_.size(); }
  Warp& operator[](std::size_t index) const { return *warps_[index]; }

 private:
  std::vector<Warp*> warps_;
};

struct RunQueue {
  WarpList<&Warp::runnable_at> runnable;
  WarpList<&Warp::asleep_at> asleep;  // with a group that waits for memory to change
};

}  // namespace gridlock::machine
