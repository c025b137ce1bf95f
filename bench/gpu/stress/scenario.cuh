// What the scenarios of the stress test share. All data that they check goes through plain loads
// and stores, so a missing ordering shows as a stale value on a GPU, and as a race under gridlock.
#pragma once

#include <gridlock/detail/threads.cuh>
#include <gridlock/launch_resident.cuh>
#include <memory>

#include "../support.cuh"

using gridlock::detail::block_rank;
using gridlock::detail::block_size;
using gridlock::detail::grid_size;
using gridlock::detail::thread_rank;

struct Settings {
  unsigned rounds = 3;
  dim3 grid = 3, block = 40;
  unsigned leaves = 2500;

  unsigned blocks() const { return grid.x * grid.y * grid.z; }
  unsigned threads() const { return block.x * block.y * block.z; }
};

__device__ unsigned failures;

__device__ inline void expect(bool holds) {
  if (!holds) atomicAdd(&failures, 1);
}

__host__ __device__ inline unsigned scramble(unsigned a, unsigned b) {
  const unsigned mixed = (a * 2654435761u + b) * 2246822519u;
  return mixed ^ mixed >> 15;
}

// Joining is associative, and right only if each span comes once, in order.
struct Span {
  unsigned begin, end;
};

struct Join {
  __device__ Span operator()(Span a, Span b) const {
    return a.end == b.begin ? Span{a.begin, b.end} : Span{};
  }
};

// Now and then one warp is late, so that the order of arrival varies.
__device__ inline void dawdle(unsigned round) {
  const unsigned warp = block_rank() * 32 + thread_rank() / 32;
  if (round % 16 == 15 && scramble(round, warp) % 64 == 0) __nanosleep(1000);
}

// Runs kernel(rounds, args...) on the whole grid, then briefly on a smaller one and on the whole
// again: the state is never reset.
template <class Kernel, class... Args>
void run_resident(const Settings& settings, Kernel kernel, Args... args) {
  const dim3 smaller = (settings.blocks() + 1) / 2;
  check(
      gridlock::launch_resident(kernel, {settings.grid, settings.block}, settings.rounds, args...));
  check(gridlock::launch_resident(kernel, {smaller, settings.block}, 1, args...));
  check(gridlock::launch_resident(kernel, {settings.grid, settings.block}, 1, args...));
}

// For primitives that take a launch a round. Long runs use graphs, on many copies at once.
template <class Subject, class... Args>
void run_launches(const Settings& settings, const Args&... args) {
  constexpr unsigned kCopies = 32, kRoundsInGraph = 250;
  if (settings.rounds < kCopies * kRoundsInGraph) {
    Subject subject(settings, args...);
    for (unsigned round = 0; round < settings.rounds; ++round) subject.enqueue_round(nullptr);
    check(cudaDeviceSynchronize());
    return;
  }
  std::vector<std::unique_ptr<Subject>> subjects;
  std::vector<std::unique_ptr<Graph>> graphs;
  for (unsigned copy = 0; copy < kCopies; ++copy) {
    subjects.push_back(std::make_unique<Subject>(settings, args...));
    graphs.push_back(std::make_unique<Graph>(
        kRoundsInGraph, [&](cudaStream_t stream) { subjects.back()->enqueue_round(stream); }));
  }
  for (unsigned done = 0; done < settings.rounds; done += kCopies * kRoundsInGraph) {
    for (const auto& graph : graphs) graph->launch(graph->own_stream());
  }
  check(cudaDeviceSynchronize());
}
