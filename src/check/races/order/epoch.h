// The words of happens-before: an access, and what a release says of a block's accesses.
#pragma once

#include "isa/lanes.h"

namespace gridlock::check {

using isa::LaneMask;

// A node of the ClockGraph. It never changes, and later ones have higher numbers. 0 covers nothing.
using VectorClock = u32;

// Who made some accesses, and when by their block's clock. FastTrack writes it clock@thread.
struct Epoch {
  u32 block;
  u32 warp;
  LaneMask lanes;  // none if the warp acted as one, so that any of its lanes speaks for it
  u32 clock;
  bool initializes_barrier = false;
};

// A vector clock's entry for one block: which of its accesses come before one release.
struct ClockEntry {
  u32 block = 0;         // of the releasing threads
  u32 warp = 0;          // likewise
  LaneMask lanes = 0;    // likewise
  u32 lanes_before = 0;  // those lanes' own accesses count up to this clock: the release
  u32 warp_before = 0;   // their warp's, up to its last whole sync
  u32 block_before = 0;  // their block's, up to its last barrier
  // What came before the fence.sc of other threads of the block: see sc_fences.h.
  VectorClock sc_fences = 0;
  bool only_barrier_inits = false;  // as after fence.mbarrier_init

  bool covers(const Epoch& epoch) const {
    if (only_barrier_inits && !epoch.initializes_barrier) return false;
    if (epoch.clock < block_before) return true;
    return epoch.warp == warp && (epoch.clock < warp_before ||
                                  ((epoch.lanes & ~lanes) == 0 && epoch.clock < lanes_before));
  }
  bool operator==(const ClockEntry&) const = default;
};

}  // namespace gridlock::check
