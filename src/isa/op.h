// A decoded operation, and the registers that it runs on.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <type_traits>

#include "isa/opcode.h"
#include "isa/vectors.h"

namespace gridlock::isa {

// Where a value's first plane is: a bank in the low two bits, and a byte offset in the rest.
enum class Slot : u32 {};
enum class Bank : u8 { kFrame, kLaunch, kBlock, kWarp };

constexpr Slot slot_at(Bank bank, u32 plane) {
  return static_cast<Slot>(plane * sizeof(Plane) + static_cast<u32>(bank));
}
constexpr Bank bank_of(Slot slot) { return static_cast<Bank>(static_cast<u32>(slot) & 3); }
constexpr u32 plane_of(Slot slot) { return static_cast<u32>(slot) / sizeof(Plane); }
// Whether it is sure to be the same in all lanes.
constexpr bool is_uniform(Slot slot) {
  return bank_of(slot) == Bank::kLaunch || bank_of(slot) == Bank::kBlock;
}

// Reads an operand as T: bool, an integer or a float.
template <class T>
struct Source {
  const Plane* planes;

  T operator[](u32 lane) const {
    if constexpr (std::is_same_v<T, bool>) {
      return planes[0][lane] != 0;
    } else if constexpr (sizeof(T) == 8) {
      return std::bit_cast<T>(u64{planes[1][lane]} << 32 | planes[0][lane]);
    } else if constexpr (sizeof(T) == 4) {
      return std::bit_cast<T>(planes[0][lane]);
    } else {
      return static_cast<T>(planes[0][lane]);
    }
  }
};

// Collects a result, so that a destination may also be a source.
template <class T>
struct Result {
  static constexpr u32 kPlanes = sizeof(T) == 8 ? 2 : 1;
  Plane planes[kPlanes];

  void set(u32 lane, T value) {
    if constexpr (std::is_same_v<T, bool>) {
      planes[0][lane] = value ? ~u32{0} : 0;
    } else if constexpr (sizeof(T) == 8) {
      planes[0][lane] = static_cast<u32>(std::bit_cast<u64>(value));
      planes[1][lane] = static_cast<u32>(std::bit_cast<u64>(value) >> 32);
    } else if constexpr (sizeof(T) == 4) {
      planes[0][lane] = std::bit_cast<u32>(value);
    } else {
      planes[0][lane] = static_cast<u32>(static_cast<s32>(value));
    }
  }
};

// The registers of one warp, as its running lanes see them.
struct Registers {
  std::array<std::byte*, 4> banks{};
  LaneMask active = 0;
  bool whole = false;  // no other lane is alive, so a write needs no mask

  Plane* planes(Slot slot) const {
    const auto bits = static_cast<u32>(slot);
    return reinterpret_cast<Plane*>(banks[bits & 3] + (bits & ~u32{3}));
  }
  // Only the frame can be written.
  Plane* destination(Slot slot) const {
    return reinterpret_cast<Plane*>(banks[0] + static_cast<u32>(slot));
  }

  template <class T>
  Source<T> read(Slot slot) const {
    return {planes(slot)};
  }

  void write(Plane& to, const Plane& from) const {
    if (whole) [[likely]] {
      to = from;
    } else {
      blend(to, from, active);
    }
  }

  template <class T>
  void write(Slot slot, const Result<T>& result) const {
    Plane* const to = destination(slot);
    for (u32 i = 0; i < Result<T>::kPlanes; ++i) write(to[i], result.planes[i]);
  }
};

struct Op;
using Handler = void (*)(Registers&, const Op&);

// How undefined bits pass through an operation.
enum class Flow : u8 {
  kComputes,        // any undefined bit in a source spoils the whole result
  kMoves,           // it only moves, masks or selects bits: mov, and, or, selp, shifts, prmt, ...
  kComputesHalves,  // likewise, for each half of a packed pair
  kOwn,             // the handler sees to it
};

// What the scheduler does at an operation, beyond calling its handler.
enum class Control : u8 {
  kNone,
  kGuarded,  // only its predicate
  kStrong,   // other warps may run first
  kBranch,
  kLoop,  // a branch backwards
  kCall,
  kReturn,
  kExit,
  kBarrier,
  kClusterBarrier,
  kWarpgroup,  // waits for four warps, and then runs once for them all
  kWarpSync,   // waits for the lanes of a mask
  kWholeWarp,  // waits for all lanes
};

struct Op {
  Handler run = nullptr;
  const Slot* operands = nullptr;  // destinations, then sources
  u64 immediate = 0;               // whatever the decoder left for the handler
  u32 site = 0;
  Slot guard{};
  Opcode opcode = Opcode::kMov;  // of the instruction that it is, or is a part of
  Control control = Control::kNone;
  Flow flow = Flow::kComputes;
  bool guarded = false;
  bool guard_negated = false;
  u8 destinations = 0;
  u8 sources = 0;

  Slot operator[](u32 index) const { return operands[index]; }
};

}  // namespace gridlock::isa
