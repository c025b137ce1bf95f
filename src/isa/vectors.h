// Masks of lanes, to and from planes, on the widest vectors that the CPU has.
#pragma once

#include "base/vectorized.h"
#include "isa/lanes.h"

namespace gridlock::isa {

struct MaskOperations {
  void (*blend)(Plane& to, const Plane& from, LaneMask lanes);
  void (*fill)(Plane& to, u32 value, LaneMask lanes);
  LaneMask (*equal_lanes)(const Plane& a, const Plane& b);
  LaneMask (*lanes_holding)(const Plane& plane, u32 value);
};

MaskOperations mask_operations_for(VectorLevel level);
extern const MaskOperations kMaskOperations;  // for the best level

// to = from, or to = value, in those lanes.
inline void blend(Plane& to, const Plane& from, LaneMask lanes) {
  kMaskOperations.blend(to, from, lanes);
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
inline LaneMask true_lanes(const Plane& predicate) { return ~lanes_holding(predicate, 0); }

}  // namespace gridlock::isa
