// A plane as Highway's vectors. This is the only place that knows how many lanes a vector has.
// Highway includes it once for each target, hence the unusual guard.
#if defined(GRIDLOCK_ISA_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDLOCK_ISA_VECTORS_INL_H
#undef GRIDLOCK_ISA_VECTORS_INL_H
#else
#define GRIDLOCK_ISA_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include "isa/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace gridlock::isa::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::CappedTag<u32, kWarpSize>;
using Vector = hn::Vec<Words>;
using Mask = hn::Mask<Words>;
constexpr u32 kVectorLanes = hn::MaxLanes(Words());

HWY_INLINE Vector splat(u32 value) { return hn::Set(Words(), value); }
HWY_INLINE Vector load(const Plane& plane, u32 lane) {
  return hn::Load(Words(), plane.lane + lane);
}
HWY_INLINE void store(Vector vector, Plane& plane, u32 lane) {
  hn::Store(vector, Words(), plane.lane + lane);
}
HWY_INLINE bool all_equal(Vector a, Vector b) { return hn::AllTrue(Words(), hn::Eq(a, b)); }

// Both are for the vector that starts at `lane`.
HWY_INLINE LaneMask lanes_of_mask(Mask mask, u32 lane) {
  u64 bits = 0;
  hn::StoreMaskBits(Words(), mask, reinterpret_cast<u8*>(&bits));
  return static_cast<LaneMask>(bits) << lane;
}
HWY_INLINE Mask mask_of_lanes(LaneMask lanes, u32 lane) {
  return hn::TestBit(splat(lanes), load(kLaneBits, lane));
}

}  // namespace gridlock::isa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
