#include "check/races/order/landmark.h"

#include <algorithm>

namespace gridlock::check {
namespace {

// In the place of a lane.
constexpr u32 kAnyLane = isa::kWarpSize, kWholeWarp = kAnyLane + 1, kWholeBlock = kAnyLane + 2;

u64 key_of(u32 block, u32 warp, u32 lane) { return u64{block} << 32 | warp << 8 | lane; }

}  // namespace

void Landmark::raise(u64 key, VectorClock from, u32 before) {
  if (before == 0) return;
  std::vector<Step>& steps = steps_[key];
  if (steps.empty() || steps.back().before < before) steps.push_back({from, before});
}

bool Landmark::add(VectorClock from, VectorClock node, const ClockEntry& entry) {
  if (reached_from_.size() <= from) reached_from_.resize(from + 1);
  if (reached_from_[node] != 0) return false;
  reached_from_[node] = last_ = from;
  if (entry.only_barrier_inits) return true;
  raise(key_of(entry.block, 0, kWholeBlock), from, entry.block_before);
  if (entry.lanes == isa::kAllLanes) {
    raise(key_of(entry.block, entry.warp, kWholeWarp), from,
          std::max(entry.warp_before, entry.lanes_before));
    return true;
  }
  raise(key_of(entry.block, entry.warp, kWholeWarp), from, entry.warp_before);
  raise(key_of(entry.block, entry.warp, kAnyLane), from, entry.lanes_before);
  for (const u32 lane : isa::lanes_of(entry.lanes))
    raise(key_of(entry.block, entry.warp, lane), from, entry.lanes_before);
  return true;
}

bool Landmark::covers(u64 key, VectorClock from, u32 clock) const {
  const std::vector<Step>* const steps = steps_.find(key);
  if (steps == nullptr) return false;
  const auto first = std::ranges::upper_bound(*steps, clock, {}, &Step::before);
  return first != steps->end() && first->from <= from;
}

bool Landmark::covers(VectorClock from, const Epoch& epoch) const {
  const auto covers_in = [&](u32 warp, u32 lane) {
    return covers(key_of(epoch.block, warp, lane), from, epoch.clock);
  };
  if (covers_in(0, kWholeBlock) || covers_in(epoch.warp, kWholeWarp)) return true;
  if (epoch.lanes == 0) return covers_in(epoch.warp, kAnyLane);
  for (const u32 lane : isa::lanes_of(epoch.lanes)) {
    if (!covers_in(epoch.warp, lane)) return false;
  }
  return true;
}

}  // namespace gridlock::check
