#include "check/definedness/propagation.h"

#include <algorithm>

namespace gridlock::check {
namespace {

using namespace machine;

// The origin of a lane's own undefined source, or else of any lane's.
u32 origin_for(const TaintedPlanes& registers, const std::vector<u32>& planes, u32 lane) {
  for (const u32 plane : planes) {
    if (has_lane(registers.lanes(plane), lane)) return registers.get(plane, lane).origin;
  }
  return registers.get(planes[0], first_lane(registers.lanes(planes[0]))).origin;
}

// Runs the handler with the undefined bits all clear, all set, and set in each source alone. The
// bits of the result that differ depend on them. So no instruction needs a rule of its own.
std::vector<Plane> dependent_bits(Execution& x, const Op& op, const TaintedPlanes& registers,
                                  const std::vector<u32>& sources,
                                  const std::vector<u32>& destinations) {
  std::vector<Plane>& values = x.warp->registers;
  std::vector<std::pair<u32, Plane>> saved;
  saved.reserve(sources.size() + destinations.size());
  for (const u32 plane : sources) saved.emplace_back(plane, values[plane]);
  for (const u32 plane : destinations) saved.emplace_back(plane, values[plane]);
  std::vector<Plane> first(destinations.size()), differing(destinations.size());
  const std::size_t trials = sources.size() > 1 && sources.size() <= 4 ? 2 + sources.size() : 2;
  for (std::size_t trial = 0; trial < trials; ++trial) {
    for (std::size_t i = 0; i < sources.size(); ++i) {
      for (const u32 lane : lanes_of(registers.lanes(sources[i]) & x.active)) {
        u32& value = values[sources[i]][lane];
        const u32 bits = registers.get(sources[i], lane).bits;
        value = trial == 1 || trial == 2 + i ? value | bits : value & ~bits;
      }
    }
    op.run(x, op);
    for (std::size_t i = 0; i < destinations.size(); ++i) {
      if (trial == 0) first[i] = values[destinations[i]];
      for (u32 lane = 0; lane < kWarpSize; ++lane) {
        differing[i][lane] |= first[i][lane] ^ values[destinations[i]][lane];
      }
    }
    for (const auto& [plane, value] : saved) values[plane] = value;
  }
  return differing;
}

}  // namespace

void propagate(Execution& x, const Op& op, TaintedPlanes& registers, LaneMask affected) {
  std::vector<u32> sources, destinations;
  for_each_plane(x, op, op.destinations, op.destinations + op.sources, [&](u32 plane) {
    if ((registers.lanes(plane) & x.active) != 0) sources.push_back(plane);
  });
  for_each_plane(x, op, 0, op.destinations, [&](u32 plane) { destinations.push_back(plane); });
  const bool moves = op.flow == Flow::kMoves;
  const bool across_lanes = op.control == Control::kWarpSync || op.control == Control::kWholeWarp;
  std::vector<Plane> differing;
  const bool by_halves = op.flow == Flow::kComputesHalves;
  if (moves || across_lanes || by_halves)
    differing = dependent_bits(x, op, registers, sources, destinations);
  if (across_lanes) affected = x.active;
  for (const u32 plane : destinations) {
    if (std::ranges::count(sources, plane) == 0) registers.clear(plane, x.active);
  }
  Plane origins;
  for (const u32 lane : lanes_of(affected)) origins[lane] = origin_for(registers, sources, lane);
  for (std::size_t i = 0; i < destinations.size(); ++i) {
    for (const u32 lane : lanes_of(affected)) {
      u32 bits = differing.empty() ? ~0U : differing[i][lane];
      if (by_halves) {
        bits = ((bits & 0xFFFF) != 0 ? 0xFFFF : 0) | (bits > 0xFFFF ? 0xFFFF0000 : 0);
      } else if (!moves && bits != 0) {
        bits = ~0U;
      }
      registers.set(destinations[i], lane, {bits, origins[lane] | (moves ? 0 : Taint::kComputed)});
    }
  }
}

}  // namespace gridlock::check
