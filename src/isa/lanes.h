// A warp's 32 lanes as vectors.
#pragma once

#include <array>
#include <bit>
#include <cstring>

#include "base/integers.h"

namespace gridlock::isa {

constexpr u32 kWarpSize = 32;
constexpr u32 kWarpgroupWarps = 4;

using LaneMask = u32;
constexpr LaneMask kAllLanes = ~LaneMask{0};

constexpr LaneMask lane_bit(u32 lane) { return LaneMask{1} << lane; }
constexpr bool has_lane(LaneMask mask, u32 lane) { return (mask >> lane & 1) != 0; }
constexpr u32 first_lane(LaneMask mask) { return std::countr_zero(mask); }
constexpr u32 last_lane(LaneMask mask) { return kWarpSize - 1 - std::countl_zero(mask); }
constexpr LaneMask lanes_from(u32 first, u32 count) {
  return kAllLanes >> (kWarpSize - count) << first;
}

// for (const u32 lane : lanes_of(mask))
struct LaneRange {
  LaneMask rest;
  constexpr LaneRange begin() const { return *this; }
  constexpr LaneRange end() const { return {0}; }
  constexpr u32 operator*() const { return first_lane(rest); }
  constexpr void operator++() { rest &= rest - 1; }
  constexpr bool operator==(const LaneRange&) const = default;
};
constexpr LaneRange lanes_of(LaneMask mask) { return {mask}; }

// 32 bits of every lane. A wider value takes several planes in a row, low bits first. A narrower
// one is extended as its type says, and a predicate is all ones or zero.
struct alignas(64) Plane {
  u32 lane[kWarpSize];

  u32& operator[](u32 index) { return lane[index]; }
  u32 operator[](u32 index) const { return lane[index]; }
  bool operator==(const Plane&) const = default;
};

inline Plane broadcast(u32 value) {
  Plane plane;
  for (u32& lane : plane.lane) lane = value;
  return plane;
}

}  // namespace gridlock::isa
