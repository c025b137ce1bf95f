// One try at running launches: what all the threads that share the work have in common.
#pragma once

#include <atomic>
#include <functional>

#include "machine/grid.h"
#include "memory/heap.h"
#include "memory/undo_log.h"

namespace gridlock::machine {

// Of the clock that kernels read.
constexpr u64 kNanosecondsPerTurn = 16;

constexpr u64 kNoWorkLimit = ~u64{0};

// Idle turns until a spin is a suspected hang.
constexpr u64 kIdleTurnBudget = u64{1} << 22;

struct Schedule {
  u64 seed = 1;
  // Each cluster runs to its end alone, on a schedule of its own, so that any thread may take it.
  bool isolated = false;
  // Or clusters run apart, and meet in their strong accesses to global memory: scheduler/rounds.h.
  bool rounds = false;
  // Unless isolated, this many start at once, and more when those can't go on.
  u32 first_clusters = 0;
  bool awaits_reductions = false;  // see port/requests.h
  bool l1 = false;
  bool timed = false;                 // warps run as a real GPU's would: scheduler/timing.h
  bool ignores_exited_warps = false;  // even where the GPU's barriers wait for them
  bool independent_warps = false;     // even where the GPU's run in lockstep
  bool all_resident = false;          // however few the GPU holds
  bool operator==(const Schedule&) const = default;

  bool is_interleaved() const { return !isolated && !rounds; }
};

struct RunContext {
  const Run& run;
  const Gpu& gpu;
  Schedule schedule;
  memory::AddressSpace& memory;
  memory::UndoLog& undo;
  memory::Heap& heap;
  u64 start_time = 0;
  bool checked = true;  // else only a fault that ends the launch is kept
  u32 workers = 1;
  memory::Allocation* queue_workspace = nullptr;  // see device_queue.h
  u64 idle_turns = kIdleTurnBudget;
  u64 work_limit = kNoWorkLimit;  // for each thread
  // Called while all threads wait on memory that the host can write. True to look again.
  std::function<bool()> wait_for_host{};
  std::function<void(u64, u64)> progress{};

  // They lie apart, since all threads read the rest at each turn.
  alignas(64) std::atomic<u32> next_cluster = 0;  // if isolated
  std::atomic<u32> blocks_done = 0;
  alignas(64) std::atomic<bool> cancelled = false;  // every scheduler returns at its next turn
};

}  // namespace gridlock::machine
