#include "run/strategy.h"

#include <algorithm>
#include <bit>

namespace gridlock::run {
namespace {

// A small grid is interleaved fully. Of a large one, few enough blocks start to stay in the CPU's
// cache: with 16, CUB's sort took half as long again. Even seeds are for exploring, and start more.
constexpr u32 kSmallGrid = 16;
constexpr u32 kFewClusters = 3;
constexpr u32 kManyClusters = 64;

// Enough to give each of 16 cores several clusters.
constexpr u64 kWarpsInRound = 1024;
constexpr u64 kLeastSeats = 64;
constexpr u64 kLeastClustersForRounds = 32;
// A table of the blocks is made beforehand.
constexpr u64 kMostBlocksForRounds = 1 << 22;

u64 warps_of_cluster(const machine::Launch& launch) {
  return volume(launch.cluster) * ((volume(launch.block) - 1) / isa::kWarpSize + 1);
}

}  // namespace

bool suits_rounds(const Request& request, u64 seed) {
  const machine::Launch& launch = request.launches[0];
  const u64 blocks = volume(launch.grid), clusters = blocks / volume(launch.cluster);
  const auto is_strong = [](const isa::Op& op) { return op.control == isa::Control::kStrong; };
  return request.launches.size() == 1 && seed % 2 == 1 && clusters >= kLeastClustersForRounds &&
         blocks <= kMostBlocksForRounds && clusters * warps_of_cluster(launch) >= kWarpsInRound &&
         std::ranges::any_of(launch.kernel->program->ops, is_strong);
}

Plan plan_for(Strategy strategy, u64 seed, const Request& request, const Settings& settings) {
  Plan plan{{.seed = seed}};
  switch (strategy) {
    case Strategy::kParallel:
      plan.threads = settings.jobs;
      [[fallthrough]];
    case Strategy::kIsolated:
      plan.schedule.isolated = true;
      break;
    case Strategy::kRounds: {
      const machine::Launch& launch = request.launches[0];
      plan.threads = settings.jobs;
      plan.schedule.rounds = true;
      const u64 seats = std::max(kWarpsInRound / warps_of_cluster(launch), kLeastSeats);
      plan.schedule.first_clusters = launch.cooperative ? ~0U : std::bit_floor(seats);
      break;
    }
    case Strategy::kInterleaved: {
      const bool is_small = volume(request.launches[0].grid) <= kSmallGrid;
      plan.schedule.first_clusters = is_small || seed % 2 == 0 ? kManyClusters : kFewClusters;
      break;
    }
    case Strategy::kTimed:
      plan.schedule.timed = true;
      [[fallthrough]];
    case Strategy::kFullGpu:
      plan.schedule.first_clusters = ~0U;
      plan.schedule.l1 = true;
      break;
  }
  return plan;
}

}  // namespace gridlock::run
