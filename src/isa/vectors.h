// Masks of lanes, to and from planes, on the widest vectors that the CPU has.
#pragma once

#include "base/vectorized.h"
#include "isa/lanes.h"

namespace gridlock::isa {

inline constexpr Plane kLaneBits = [] {
  Plane bits{};
  for (u32 lane = 0; lane < kWarpSize; ++lane) bits.lane[lane] = lane_bit(lane);
  return bits;
}();

struct MaskOperations {
  void (*blend)(Plane& to, const Plane& from, LaneMask lanes);
  void (*fill)(Plane& to, u32 value, LaneMask lanes);
  LaneMask (*equal_lanes)(const Plane& a, const Plane& b);
  LaneMask (*lanes_holding)(const Plane& plane, u32 value);
  void (*permute)(Plane& to, const Plane& from, const Plane& sources);
};

MaskOperations mask_operations_for(VectorLevel level);
extern const MaskOperations kMaskOperations;  // for the best level

// to = from, or to = value, in those lanes.
inline void blend(Plane& to, const Plane& from, LaneMask lanes) {
  kMaskOperations.blend(to, from, lanes);
}
// For code that is itself compiled for each level of vectors.
inline void blend_inline(Plane& __restrict to, const Plane& __restrict from, LaneMask lanes) {
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    const u32 kept = to[lane], taken = from[lane];
    to[lane] = (lanes & kLaneBits.lane[lane]) == 0 ? kept : taken;
  }
}
inline void fill(Plane& to, u32 value, LaneMask lanes = kAllLanes) {
  kMaskOperations.fill(to, value, lanes);
}

inline LaneMask equal_lanes(const Plane& a, const Plane& b) {
  return kMaskOperations.equal_lanes(a, b);
}
inline LaneMask lanes_holding(const Plane& plane, u32 value) {
  return kMaskOperations.lanes_holding(plane, value);
}
// Each lane takes the word of the lane that it names. `to` must be another plane.
inline void permute(Plane& to, const Plane& from, const Plane& sources) {
  kMaskOperations.permute(to, from, sources);
}
inline LaneMask true_lanes(const Plane& predicate) { return ~lanes_holding(predicate, 0); }

}  // namespace gridlock::isa
