// From a warp's addresses to memory: bounds, alignment, and moving the bytes.
#pragma once

#include "machine/execution.h"

namespace gridlock::machine {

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

// Takes from `addresses` the lanes that reach the same memory as its first. If that lane faults,
// it alone is taken, and the result is false.
bool resolve(Execution& x, Addresses& addresses, Access& access);

// Calls visit(access) for each piece of memory that the lanes reach. Returns those that faulted.
template <class Visit>
LaneMask for_each_access(Execution& x, Addresses addresses, Visit visit) {
  LaneMask faulted = addresses.lanes;
  while (addresses.lanes != 0) {
    Access access;
    if (!resolve(x, addresses, access)) continue;
    faulted &= ~access.lanes;
    visit(access);
  }
  return faulted;
}

// Where the byte `at` of a lane's access lies, from its first.
inline u32 displacement(const Access& access, u32 at) {
  return at / 4 * access.word_stride + at % 4;
}

// A word of every lane, or fewer bytes extended as `T` says.
template <class T>
void gather(Plane& to, const Access& access, const std::byte* data);
template <class T>
void scatter(const Plane& from, const Access& access, std::byte* data);

// What a lane reads where it faulted.
void clear_destinations(Execution& x, const Op& op, LaneMask lanes);

// Lets the write be undone, and counts it as the lanes' latest work.
void prepare_write(Execution& x, const Op& op, const Access& access);
bool all_defined(const Access& access);
void mark_defined(const Access& access);

}  // namespace gridlock::machine
