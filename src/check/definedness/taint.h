// Which bits of a warp's registers or local memory are undefined, and where they came from.
#pragma once

#include <algorithm>
#include <vector>

#include "isa/lanes.h"

namespace gridlock::check {

struct Taint {
  // An origin is the site of the read, with this bit once arithmetic has touched the value.
  static constexpr u32 kComputed = 1U << 31;

  u32 bits = 0;
  u32 origin = 0;
};

// The shadow of some planes.
class TaintedPlanes {
 public:
  bool empty() const { return lanes_.empty(); }
  void reset() { lanes_.clear(); }

  // Those with any undefined bit.
  isa::LaneMask lanes(u32 plane) const { return plane < lanes_.size() ? lanes_[plane] : 0; }

  Taint get(u32 plane, u32 lane) const {
    if (!isa::has_lane(lanes(plane), lane)) return {};
    return {bits_[plane][lane], origins_[plane][lane]};
  }

  void clear(u32 plane, isa::LaneMask lanes) {
    if (plane < lanes_.size()) lanes_[plane] &= ~lanes;
  }

  void set(u32 plane, u32 lane, Taint taint) {
    if (taint.bits == 0) return clear(plane, isa::lane_bit(lane));
    if (plane >= lanes_.size()) {
      lanes_.resize(plane + 1);
      bits_.resize(std::max<std::size_t>(bits_.size(), plane + 1));
      origins_.resize(bits_.size());
    }
    lanes_[plane] |= isa::lane_bit(lane);
    bits_[plane][lane] = taint.bits;
    origins_[plane][lane] = taint.origin;
  }

 private:
  std::vector<isa::LaneMask> lanes_;  // only theirs are valid below
  std::vector<isa::Plane> bits_;
  std::vector<isa::Plane> origins_;
};

}  // namespace gridlock::check
