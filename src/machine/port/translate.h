// From a warp's addresses to memory: which allocation, its bounds, and alignment.
#pragma once

#include "machine/execution.h"

namespace gridlock::machine::port {

// Offsets have 32 bits, so a larger allocation is seen through windows of this size.
constexpr u64 kWindowBytes = u64{1} << 31;

struct Addresses {
  const Plane* planes;  // one in shared and local memory, else two
  u64 offset;
  u32 site;
  u32 size;
  LaneMask lanes;
};

inline Addresses addresses_of(const Execution& x, const Op& op) {
  return {x.planes(op[op.destinations]), op.immediate, op.site, x.sites[op.site].size, x.active};
}

// The bytes of each lane's local memory that the site may touch.
inline LocalRange local_reach(const Execution& x, const Site& site) {
  const SiteFacts& facts = *site.facts;
  if (facts.array_bytes != 0) return {x.local_base() + facts.array_offset, facts.array_bytes};
  return {0, x.local_base() + x.routine().local_bytes};
}

// Takes from `addresses` the lanes that reach the same memory as its first. If that lane faults,
// it alone is taken, and the result is false.
bool resolve(Execution& x, Addresses& addresses, Access& access);

// Calls visit(access) for each piece of memory that the lanes reach. Returns those that faulted.
// A call would copy `addresses` whole, and stall on the stores of its members.
template <class Visit>
[[gnu::always_inline]] inline LaneMask for_each_access(Execution& x, Addresses addresses,
                                                       Visit visit) {
  LaneMask faulted = addresses.lanes;
  while (addresses.lanes != 0 && !x.stopped) {
    Access access;
    if (!resolve(x, addresses, access)) continue;
    faulted &= ~access.lanes;
    visit(access);
  }
  return faulted;
}

// Sets the destinations to zero, which is what a lane reads where it faulted.
void clear_destinations(Execution& x, const Op& op, LaneMask lanes);

}  // namespace gridlock::machine::port
