#include "check/definedness/unwritten_bytes.h"

#include <algorithm>
#include <tuple>

#include "base/vectorized.h"

namespace gridlock::check {

using isa::kWarpSize;
using isa::Plane;

GRIDLOCK_VECTORIZED void UnwrittenBytes::mark(u32 begin, u32 size, isa::LaneMask lanes,
                                              bool is_unwritten) {
  for (u32 at = begin, count = 0; at < begin + size; at += count) {
    count = std::min(begin + size - at, kBytesPerPlane - at % kBytesPerPlane);
    const u32 bytes = ~0U >> (kBytesPerPlane - count) << at % kBytesPerPlane;
    Plane& bits = bits_[at / kBytesPerPlane];
    Plane marked;
    for (u32 lane = 0; lane < kWarpSize; ++lane)
      marked[lane] = is_unwritten ? bits[lane] | bytes : bits[lane] & ~bytes;
    isa::blend_inline(bits, marked, lanes);
  }
}

void UnwrittenBytes::enter(const isa::Routine& routine, u32 base, isa::LaneMask lanes) {
  bits_.resize(
      std::max<std::size_t>(bits_.size(), (base + routine.local_bytes) / kBytesPerPlane + 1));
  mark(base, routine.local_bytes, lanes, false);
  for (const isa::LocalRange variable : routine.variables)
    mark(base + variable.offset, variable.size, lanes, true);
}

// Calls visit(index, bits) with the bits of the bytes that the lanes touch in that plane.
template <class Visit>
[[gnu::always_inline]] inline void UnwrittenBytes::for_each_plane(
    const machine::LocalAccess& access, Visit visit) const {
  constexpr u32 kFewPlanes = 4;
  u32 lowest = access.begin, highest = access.end - 1;
  if (highest - lowest > kFewPlanes * kBytesPerPlane)
    std::tie(lowest, highest) = machine::extent_of(access.bytes);
  const u32 all = ~0U >> (kBytesPerPlane - access.size), lanes = access.lanes;
  Plane bits;
  for (u32 lane = 0; lane < kWarpSize; ++lane)
    bits[lane] = ((lanes & isa::kLaneBits[lane]) != 0 ? all : 0)
                 << access.bytes[lane] % kBytesPerPlane;
  const u32 end = std::min<u32>(highest / kBytesPerPlane + 1, bits_.size());
  for (u32 index = lowest / kBytesPerPlane; index < end; ++index) {
    Plane touched;
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      const u32 own = bits[lane];
      touched[lane] = access.bytes[lane] / kBytesPerPlane == index ? own : 0;
    }
    visit(index, touched);
  }
}

GRIDLOCK_VECTORIZED void UnwrittenBytes::write(const machine::LocalAccess& access) {
  for_each_plane(access, [&](u32 index, const Plane& touched) {
    Plane& bits = bits_[index];
    for (u32 lane = 0; lane < kWarpSize; ++lane) bits[lane] &= ~touched[lane];
  });
}

GRIDLOCK_VECTORIZED bool UnwrittenBytes::are_read_by(const machine::LocalAccess& access) const {
  Plane found{};
  for_each_plane(access, [&](u32 index, const Plane& touched) {
    const Plane& bits = bits_[index];
    for (u32 lane = 0; lane < kWarpSize; ++lane) found[lane] |= bits[lane] & touched[lane];
  });
  u32 any = 0;
  for (const u32 bits : found.lane) any |= bits;
  return any != 0;
}

}  // namespace gridlock::check
