// The bytes of a warp's local memory that nothing has written since their function was called.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "machine/port/access.h"

namespace gridlock::check {

// Where a lane's byte `at` of an access to local memory lies among the lane's own bytes.
inline u32 local_byte(const machine::Access& access, u32 lane, u32 at) {
  return access.offset(lane) / sizeof(isa::Plane) * 4 + access.offsets[lane] % 4 + at;
}

class UnwrittenBytes {
 public:
  void reset() { lanes_.clear(); }

  void enter(const isa::Routine& routine, u32 base, isa::LaneMask lanes) {
    lanes_.resize(std::max<std::size_t>(lanes_.size(), base + routine.local_bytes));
    for (u32 at = 0; at < routine.local_bytes; ++at) lanes_[base + at] &= ~lanes;
    for (const isa::LocalRange variable : routine.variables) {
      for (u32 at = 0; at < variable.size; ++at) lanes_[base + variable.offset + at] |= lanes;
    }
  }

  void write(const machine::Access& access) {
    for_each_place(access, [&](u32 first, isa::LaneMask lanes) {
      for (u32 at = first; at < first + access.size; ++at) lanes_[at] &= ~lanes;
    });
  }

  // The lanes that read any such byte.
  isa::LaneMask read_by(const machine::Access& access) const {
    isa::LaneMask found = 0;
    for_each_place(access, [&](u32 first, isa::LaneMask lanes) {
      for (u32 at = first; at < first + access.size; ++at) found |= lanes_[at] & lanes;
    });
    return found;
  }

  bool has(u32 byte, u32 lane) const {
    return byte < lanes_.size() && isa::has_lane(lanes_[byte], lane);
  }

 private:
  // Neighbouring lanes mostly use the same bytes of their own.
  template <class Visit>
  void for_each_place(const machine::Access& access, Visit visit) const {
    for (const u32 lane : isa::lanes_of(access.lanes & ~access.follows)) {
      const u32 first = local_byte(access, lane, 0);
      if (first + access.size > lanes_.size()) continue;
      visit(first, isa::lanes_from(lane, 1 + std::countr_one(u64{access.follows} >> (lane + 1))));
    }
  }

  std::vector<isa::LaneMask> lanes_;  // by byte
};

}  // namespace gridlock::check
