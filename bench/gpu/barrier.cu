// grid_barrier and neighbour_sync beside grid.sync(). In each round, some threads of each block
// write a word, all synchronize, and those threads check a word of the next block.
#include <cooperative_groups.h>

#include <gridlock/grid_barrier.cuh>
#include <gridlock/neighbour_sync.cuh>

#include "timing.cuh"

constexpr unsigned kThreads = 256, kRounds = 2000;

__device__ gridlock::grid_barrier::state barrier_state;
__device__ gridlock::neighbour_sync::state neighbour_state;

struct GridSync {
  __device__ void sync() { cooperative_groups::this_grid().sync(); }
};
struct GridBarrier : gridlock::grid_barrier {
  __device__ GridBarrier() : grid_barrier(barrier_state) {}
};
struct NeighbourSync : gridlock::neighbour_sync {
  __device__ NeighbourSync() : neighbour_sync(neighbour_state, gridlock::edges::periodic) {}
};

template <class Barrier>
__global__ __launch_bounds__(kThreads, 8) void pass_data(unsigned* words, unsigned writers,
                                                         unsigned* failures) {
  Barrier barrier;
  const unsigned mine = blockIdx.x * kThreads + threadIdx.x;
  const unsigned theirs = (mine + kThreads) % (gridDim.x * kThreads);
  for (unsigned round = 0; round < kRounds; ++round) {
    unsigned* const buffer = words + round % 2 * gridDim.x * kThreads;
    if (threadIdx.x < writers) buffer[mine] = round;
    barrier.sync();
    if (threadIdx.x < writers && buffer[theirs] != round) atomicAdd(failures, 1);
  }
}

int main() {
  DeviceArray<unsigned> words(2 * gridlock::max_resident_blocks * kThreads), failures;
  for (const unsigned blocks : kGridSizes) {
    const auto time = [&](auto kernel, unsigned writers) {
      return measure(kRounds, [&] {
        check(gridlock::launch_resident(kernel, {blocks, kThreads}, words.data(), writers,
                                        failures.data()));
      });
    };
    const Timing one = time(pass_data<GridSync>, 1), all = time(pass_data<GridSync>, kThreads);
    report("barrier/word a block", "grid.sync", blocks, time(pass_data<GridBarrier>, 1), one);
    report("barrier/word a thread", "grid.sync", blocks, time(pass_data<GridBarrier>, kThreads),
           all);
    report("neighbour_sync/word a thread", "grid.sync", blocks,
           time(pass_data<NeighbourSync>, kThreads), all);
  }
  require(failures.read()[0] == 0, "a barrier passed a wrong word");
}
