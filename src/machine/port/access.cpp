#include "machine/port/access.h"

#include <algorithm>

#include "machine/port/vector_access.h"

namespace gridlock::machine {

LaneBytes stored_bytes(const Access& access, u32 lane) {
  LaneBytes bytes{};
  const u32 element = access.site->element_size;
  for (u32 at = 0; at < access.size; at += std::min(element, 4U)) {
    const Plane* const planes = access.registers->planes((*access.op)[1 + at / element]);
    std::memcpy(&bytes[at], &planes[at % element / 4].lane[lane], std::min(element, 4U));
  }
  return bytes;
}

void Access::narrow_to(LaneMask some) {
  if (some == lanes) return;
  lanes = some;
  writes &= some;
  follows &= some & some << 1;
  repeats &= some & some << 1;
  fill(offsets, offsets[first_lane(some)], ~some);
}

LocalAccess LocalAccess::of(const Access& access) {
  Plane bytes;
  for (u32 lane = 0; lane < kWarpSize; ++lane) bytes[lane] = local_byte(access, lane, 0);
  const auto [lowest, highest] = extent_of(bytes);
  return {access.warp, access.lanes, access.size, lowest, highest + access.size, bytes};
}

std::pair<u32, u32> extent_of(const Plane& offsets) { return port::kVectorAccess.extent(offsets); }

}  // namespace gridlock::machine
