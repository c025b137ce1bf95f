// A quick proof that an array in shared memory has no race, for kernels that order their accesses
// with block barriers and whole warps' syncs alone. It names no race, and knows of no other order.
// At its first doubt the launch starts again with the full shadow.
//
// Each piece of the array has a word that sums up its accesses on two levels: which warps have
// made which kinds since the last barrier, and which lanes since their warp's last sync. Several
// of them may only all read, or all use atomics. An access joins the word by OR, with no branch.
#pragma once

#include <array>
#include <vector>

#include "check/races/line_recorder.h"

namespace gridlock::check {

class Screen {
 public:
  // For the first block of a run that uses it.
  void reset() { words_.clear(); }
  void start_block();

  // False if the access may race. It may have been made before the warp's last sync, but not before
  // the block's last barrier.
  bool passes(const Pattern& access, const isa::Site& site, u64 array_bytes, const WarpView& view,
              bool is_before_sync = false);

 private:
  // A stamp is a number for the time between two syncs of a warp.
  struct WarpTime {
    u32 synced;  // as in WarpView
    u32 stamp;
  };

  u32 use_of(const isa::Site& site);
  void refine(u32 shift, u64 array_bytes);
  u32 next_stamp();
  void start_phase();
  void restart_stamps();

  std::vector<isa::Plane> words_;  // so that a row of them is aligned
  u32 shift_ = 0;                  // a piece has 1 << shift_ bytes, as many as the smallest access
  u32 last_stamp_ = 0;
  u32 barrier_ = 0;      // as in WarpView
  u32 phase_stamp_ = 0;  // words with lower stamps lie before that barrier
  std::array<WarpTime, 32> warps_{};
  u32 atomic_form_ = 0;  // atomics of any other count as writes
};

}  // namespace gridlock::check
