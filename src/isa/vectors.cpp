#include "isa/vectors.h"

#include "isa/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "isa/vectors.cpp"
#include <hwy/foreach_target.h>

#include "isa/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gridlock::isa::HWY_NAMESPACE {
namespace {

void blend(Plane& to, const Plane& from, LaneMask lanes) {
  for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes) {
    store(hn::IfThenElse(mask_of_lanes(lanes, lane), load(from, lane), load(to, lane)), to, lane);
  }
}

void fill(Plane& to, u32 value, LaneMask lanes) {
  if (lanes == kAllLanes) {
    for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes) store(splat(value), to, lane);
    return;
  }
  for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes) {
    store(hn::IfThenElse(mask_of_lanes(lanes, lane), splat(value), load(to, lane)), to, lane);
  }
}

LaneMask equal_lanes(const Plane& a, const Plane& b) {
  LaneMask equal = 0;
  for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes) {
    equal |= lanes_of_mask(hn::Eq(load(a, lane), load(b, lane)), lane);
  }
  return equal;
}

LaneMask lanes_holding(const Plane& plane, u32 value) {
  LaneMask equal = 0;
  for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes) {
    equal |= lanes_of_mask(hn::Eq(load(plane, lane), splat(value)), lane);
  }
  return equal;
}

void permute(Plane& to, const Plane& from, const Plane& sources) {
  if constexpr (kVectorLanes < 8) {
    for (u32 lane = 0; lane < kWarpSize; ++lane) to[lane] = from[sources[lane]];
  } else {
    for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes) {
      const Vector source = load(sources, lane), within = hn::And(source, splat(kVectorLanes - 1));
      const auto indexes = hn::IndicesFromVec(Words(), within);
      Vector words = hn::TableLookupLanes(load(from, 0), indexes);
      for (u32 first = kVectorLanes; first < kWarpSize; first += kVectorLanes) {
        words = hn::IfThenElse(hn::Eq(hn::Sub(source, within), splat(first)),
                               hn::TableLookupLanes(load(from, first), indexes), words);
      }
      store(words, to, lane);
    }
  }
}

}  // namespace

MaskOperations mask_operations() { return {blend, fill, equal_lanes, lanes_holding, permute}; }

}  // namespace gridlock::isa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gridlock::isa {

MaskOperations mask_operations_for(VectorLevel level) {
  return GRIDLOCK_HIGHWAY_VERSION(level, mask_operations)();
}

const MaskOperations kMaskOperations = mask_operations_for(best_vector_level());

}  // namespace gridlock::isa
#endif
