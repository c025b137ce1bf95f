// The scenarios by name, and the arguments that main.cu describes.
#pragma once

#include <cstring>

#include "barriers.cuh"
#include "chains.cuh"
#include "locks.cuh"
#include "own_nodes.cuh"
#include "passes.cuh"
#include "refusals.cuh"
#include "signals.cuh"

struct Scenario {
  const char* name;
  void (*run)(const Settings&);
  bool needs_two_gpus = false;  // then "all" leaves it out
};

constexpr Scenario kScenarios[] = {
    {"barrier", stress_barrier},
    {"reduce", stress_reduce},
    {"neighbours", stress_neighbours<gridlock::edges::open>},
    {"neighbours-periodic", stress_neighbours<gridlock::edges::periodic>},
    {"exchange", stress_exchange<gridlock::edges::open>},
    {"exchange-periodic", stress_exchange<gridlock::edges::periodic>},
    {"last-block", run_launches<LastBlockSubject>},
    {"mutex", stress_mutex<false>},
    {"cohort", stress_mutex<true>},
    {"block-mutex", stress_block_mutex},
    {"signal-block", stress_block_signal},
    {"signal", stress_signal_ring<gridlock::scope::gpu>},
    {"signal-system", stress_signal_ring<gridlock::scope::system>},
    {"signal-kernels", stress_kernel_signal},
    {"signal-host", stress_host_signal},
    {"signal-peer", stress_peer_signal, true},
    {"turnstile", run_launches<TurnstileSubject>},
    {"look-back", run_launches<LookBackSubject>},
    {"look-back-wrap", stress_look_back_wrap},
    {"climb", stress_own_nodes<false, TreeShape::kRandom>},
    {"climb-shuffled", stress_own_nodes<false, TreeShape::kShuffled>},
    {"plan-nodes", stress_own_nodes<true, TreeShape::kShuffled>},
    {"tree", stress_tree<SmallValue, false, TreeShape::kRandom>},
    {"tree-shuffled", stress_tree<SmallValue, false, TreeShape::kShuffled>},
    {"tree-large", stress_tree<LargeValue, false, TreeShape::kRandom>},
    {"plan-small", stress_tree<SmallValue, true, TreeShape::kRandom>},
    {"plan", stress_tree<LargeValue, true, TreeShape::kRandom>},
    {"plan-chain", stress_tree<LargeValue, true, TreeShape::kChain>},
    {"heap", run_launches<HeapSubject<SmallValue>>},
    {"heap-large", run_launches<HeapSubject<LargeValue>>},
    {"heap-deep", run_launches<DeepHeapSubject>},
    {"refusals", check_refusals},
};

inline bool set(Settings& settings, const char* argument) {
  const auto set_shape = [&](const char* format, dim3& shape) {
    dim3 read;
    if (std::sscanf(argument, format, &read.x, &read.y, &read.z) < 1) return false;
    shape = read;
    return true;
  };
  return std::sscanf(argument, "rounds=%u", &settings.rounds) == 1 ||
         std::sscanf(argument, "leaves=%u", &settings.leaves) == 1 ||
         set_shape("grid=%ux%ux%u", settings.grid) || set_shape("block=%ux%ux%u", settings.block);
}

inline void run(const Scenario& scenario, const Settings& settings) {
  require(settings.rounds && settings.leaves && settings.blocks() && settings.threads(),
          "a setting is zero");
  std::printf("%s, %u rounds: ", scenario.name, settings.rounds);
  std::fflush(stdout);
  scenario.run(settings);
  unsigned failed;
  check(cudaMemcpyFromSymbol(&failed, failures, sizeof failed));
  require(failed == 0, "wrong data");
  std::puts("ok");
}

inline void run_stress(const std::vector<const char*>& arguments) {
  Settings settings;
  for (const char* argument : arguments) {
    bool known = set(settings, argument);
    for (const Scenario& scenario : kScenarios) {
      const bool is_among_all = !scenario.needs_two_gpus && !std::strcmp(argument, "all");
      if (!is_among_all && std::strcmp(argument, scenario.name)) continue;
      run(scenario, settings);
      known = true;
    }
    require(known, "an argument is neither a setting nor a scenario");
  }
}
