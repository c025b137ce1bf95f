#include "run/strategy.h"

namespace gridlock::run {
namespace {

// A small grid is interleaved fully. Of a large one, few enough blocks start to stay in the CPU's
// cache: with 16, CUB's sort took half as long again. Even seeds are for exploring, and start more.
constexpr u32 kSmallGrid = 16;
constexpr u32 kFewClusters = 3;
constexpr u32 kManyClusters = 64;

}  // namespace

Plan plan_for(Strategy strategy, u64 seed, const Request& request, const Settings& settings) {
  Plan plan{{.seed = seed}};
  switch (strategy) {
    case Strategy::kParallel:
      plan.threads = settings.jobs;
      [[fallthrough]];
    case Strategy::kIsolated:
      plan.schedule.isolated = true;
      break;
    case Strategy::kInterleaved: {
      const bool is_small = volume(request.launches[0].grid) <= kSmallGrid;
      plan.schedule.first_clusters = is_small || seed % 2 == 0 ? kManyClusters : kFewClusters;
      break;
    }
    case Strategy::kFullGpu:
      plan.schedule.first_clusters = ~0U;
      plan.schedule.l1 = true;
      break;
  }
  return plan;
}

}  // namespace gridlock::run
