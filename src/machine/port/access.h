// One instruction's accesses to memory, for all lanes of a warp.
#pragma once

#include <array>
#include <span>
#include <utility>

#include "machine/block.h"

namespace gridlock::machine {

// Some lanes of one warp at one instruction.
struct Actor {
  const Warp* warp;
  LaneMask lanes;
  const Site* site;
  u32 site_id;  // among all sites of the run
};

// Whether the lanes cover more than four separate stretches of bytes. The masks are as in Access.
constexpr bool is_scattered(LaneMask lanes, LaneMask follows, LaneMask repeats) {
  LaneMask starts = lanes & ~follows & ~repeats;
  for (int i = 0; i < 4; ++i) starts &= starts - 1;
  return starts != 0;
}

// The part of an instruction's accesses that falls in one allocation. It is in bounds.
struct Access : Actor {
  static constexpr u32 kOwnLanes = ~u32{0};

  memory::Allocation* allocation;
  Block* owner;     // of shared memory; else null
  std::byte* data;  // the byte at `base`
  u64 base;
  u32 size;
  u32 word_stride;   // between the words of one lane: 4, but a plane in local memory
  LaneMask follows;  // lanes whose bytes start where the lane before ends
  LaneMask repeats;  // lanes with the same bytes as the lane before
  LaneMask writes;   // a cas that fails does not
  u32 rotation;      // an atomic's lanes go in rising order from this one, and then from the lowest
  u32 first_byte;    // where these bytes lie in the instruction's value: 0, but in a partial copy
  u32 pc;            // of a write
  u32 issuer;        // a bulk copy spreads its pieces over the lanes, but this one lane made them
  const std::vector<CallFrame>* calls;  // of a write: those that led to `pc`
  const Registers* registers;           // with `op`, the values of a store
  const Op* op;
  Plane offsets;  // from `base`; the other lanes repeat an active one's

  u64 offset(u32 lane) const { return base + offsets[lane]; }

  template <class Visit>
  void for_each_lane_in_order(Visit visit) const {
    const u32 first = rotation;
    for (const u32 lane : lanes_of(std::rotr(lanes, first))) visit((lane + first) % kWarpSize);
  }

  // Leaves only these of its lanes.
  void narrow_to(LaneMask some);

  bool is_global() const { return allocation != nullptr && owner == nullptr; }

  bool is_scattered() const { return machine::is_scattered(lanes, follows, repeats); }

  // Where the byte `at` of a lane's access lies, from its first.
  u32 displacement(u32 at) const { return at / 4 * word_stride + at % 4; }

  // The lane, and those straight after it that touch the same bytes.
  LaneMask same_bytes(u32 lane) const {
    return lanes_from(lane, 1 + std::countr_one(u64{repeats} >> (lane + 1)));
  }

  // Calls visit(offset, length) for each stretch of bytes that neighbouring lanes cover.
  template <class Visit>
  void for_each_range(Visit visit) const {
    for (const u32 lane : lanes_of(lanes & ~follows & ~repeats)) {
      const u32 last = lane + std::countr_one(u64{follows | repeats} >> (lane + 1));
      visit(offset(lane), offsets[last] - offsets[lane] + size);
    }
  }
};

// Where a lane's byte `at` of an access to local memory lies among the lane's own bytes.
inline u32 local_byte(const Access& access, u32 lane, u32 at) {
  return access.offset(lane) / sizeof(Plane) * 4 + access.offsets[lane] % 4 + at;
}

// An access to local memory, by where it lies among each lane's own bytes.
struct LocalAccess {
  const Warp* warp;
  LaneMask lanes;
  u32 size;
  u32 begin;  // all of it lies in these bytes
  u32 end;
  Plane bytes;  // the first of each lane

  static LocalAccess of(const Access& access);
};

// What a bulk copy or a wgmma reads or writes in one array of shared memory. It is in bounds.
struct BulkAccess : Actor {
  static constexpr u32 kChunkBytes = 16;
  static constexpr u32 kPageBytes = 64 * kChunkBytes;

  memory::Allocation* allocation;
  Block* owner;
  u32 warps;                   // so many make it together, from the actor's on
  u32 first_page;              // from the start of the array
  std::span<const u64> pages;  // a bit for each chunk; the first page has some

  u32 first_offset() const {
    return first_page * kPageBytes + std::countr_zero(pages[0]) * kChunkBytes;
  }
};

using LaneBytes = std::array<std::byte, 32>;
// What a lane of a store is about to write.
LaneBytes stored_bytes(const Access& access, u32 lane);

// The lowest and the highest.
std::pair<u32, u32> extent_of(const Plane& offsets);

}  // namespace gridlock::machine
