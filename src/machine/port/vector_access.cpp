#include "machine/port/vector_access.h"

#include "isa/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/port/vector_access.cpp"
#include <hwy/foreach_target.h>

#include "machine/port/bounds-inl.h"
#include "machine/port/gather-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gridlock::machine::port::HWY_NAMESPACE {
namespace {

template <bool kWide>
HWY_INLINE LaneMask valid_lanes(const Addresses& addresses, const Window& window, Plane& offsets) {
  const Bounds<kWide> bounds(window.start, window.size, addresses.offset, addresses.size);
  if (bounds.holds_all(addresses.planes, offsets)) return kAllLanes;
  LaneMask valid = 0;
  for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes) {
    valid |= lanes_of_mask(hn::Eq(bounds.test(addresses.planes, lane, offsets), splat(0)), lane);
  }
  return valid;
}

// Gives the lanes that take no part the first one's offset, and finds the bytes of local memory.
HWY_INLINE void adjust_offsets(Plane& offsets, LaneMask lanes, bool interleaved) {
  const Vector of_lead = splat(offsets[first_lane(lanes)]);
  for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes) {
    Vector offset = hn::IfThenElse(mask_of_lanes(lanes, lane), load(offsets, lane), of_lead);
    if (interleaved) {
      const Vector plane = hn::Mul(hn::ShiftRight<2>(offset), splat(sizeof(Plane)));
      const Vector column = hn::ShiftLeft<2>(hn::Iota(Words(), lane));
      offset = hn::Add(hn::Add(plane, column), hn::And(offset, splat(3)));
    }
    store(offset, offsets, lane);
  }
}

bool place_lanes(const Addresses& addresses, const Window& window, Access& access) {
  Plane& offsets = access.offsets;
  const LaneMask lanes =
      addresses.lanes & (window.narrow ? valid_lanes<false>(addresses, window, offsets)
                                       : valid_lanes<true>(addresses, window, offsets));
  if (!has_lane(lanes, first_lane(addresses.lanes))) return false;
  if (lanes != kAllLanes || window.interleaved) adjust_offsets(offsets, lanes, window.interleaved);
  const u32 step = window.interleaved ? 4 : addresses.size;
  LaneMask follows = 0, repeats = 0;
  Vector before = splat(0);
  for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes) {
    const Vector offset = load(offsets, lane), rotated = rotate_up(offset);
    const Vector distance =
        hn::Sub(offset, hn::IfThenElse(hn::FirstN(Words(), 1), before, rotated));
    before = rotated;
    follows |= lanes_of_mask(hn::Eq(distance, splat(step)), lane);
    repeats |= lanes_of_mask(hn::Eq(distance, splat(0)), lane);
  }
  access.lanes = lanes;
  access.follows = follows & lanes & lanes << 1;
  access.repeats = repeats & lanes & lanes << 1;
  access.word_stride = window.interleaved ? sizeof(Plane) : 4;
  return true;
}

void scatter_words(const Plane& from, const Access& access, std::byte* data) {
  constexpr LaneMask kOneVector = lanes_from(0, kVectorLanes);
  const LaneMask lanes = access.lanes, follows = access.follows;
  for (u32 first = 0; first < kWarpSize; first += kVectorLanes) {
    if (has_lane(lanes, first) && ((follows >> first | 1) & kOneVector) == kOneVector) {
      hn::StoreU(load(from, first), Words(), reinterpret_cast<u32*>(data + access.offsets[first]));
      continue;
    }
    for (const u32 lane : lanes_of(lanes & kOneVector << first)) {
      std::memcpy(data + access.offsets[lane], &from.lane[lane], sizeof(u32));
    }
  }
}

std::pair<u32, u32> extent(const Plane& offsets) {
  Vector lowest = load(offsets, 0), highest = lowest;
  for (u32 lane = kVectorLanes; lane < kWarpSize; lane += kVectorLanes) {
    lowest = hn::Min(lowest, load(offsets, lane));
    highest = hn::Max(highest, load(offsets, lane));
  }
  return {hn::GetLane(hn::MinOfLanes(Words(), lowest)),
          hn::GetLane(hn::MaxOfLanes(Words(), highest))};
}

bool all_defined(const memory::DefinedBytes& defined, u64 base, const Plane& offsets, u32 size) {
  constexpr u32 kShortStretch = 512;
  const auto [first, last] = extent(offsets);
  if (last - first < kShortStretch && defined.all(base + first, last - first + size)) return true;
  u64 bits = ~u64{0};
  for (const u32 offset : offsets.lane)
    bits &= defined.word((base + offset) / 64) >> (base + offset) % 64;
  return std::countr_one(bits) >= static_cast<int>(size);
}

}  // namespace

VectorAccess vector_access() {
  return {place_lanes,
          {gather<u8, 1>, gather<s8, 1>, gather<u16, 1>, gather<s16, 1>, gather<u32, 1>,
           gather<u32, 2>, gather<u32, 4>},
          scatter_words,
          extent,
          all_defined};
}

}  // namespace gridlock::machine::port::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gridlock::machine::port {

VectorAccess vector_access_for(VectorLevel level) {
  return GRIDLOCK_HIGHWAY_VERSION(level, vector_access)();
}

const VectorAccess kVectorAccess = vector_access_for(best_vector_level());

}  // namespace gridlock::machine::port
#endif
