// grid_barriers BLOCKS BARRIERS: between barriers, each block passes a count on to the next.
#include <cooperative_groups.h>

#include "timing.cuh"

__global__ void pass_on(int* counts, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    const int* before = counts + round % 2 * gridDim.x;
    int* after = counts + (round + 1) % 2 * gridDim.x;
    if (threadIdx.x == 0) after[(blockIdx.x + 1) % gridDim.x] = before[blockIdx.x] + 1;
    cooperative_groups::this_grid().sync();
  }
}

int main(int argc, char** argv) {
  const int blocks = argument(argc, argv, 1, 264);
  int rounds = argument(argc, argv, 2, 1000);
  int* counts = allocate<int>(2 * blocks);
  cudaMemset(counts, 0, 2 * blocks * sizeof(int));
  void* arguments[] = {&counts, &rounds};
  time_kernels([&] { cudaLaunchCooperativeKernel((void*)pass_on, blocks, 256, arguments); });
  return verdict(download(counts + rounds % 2 * blocks, blocks) ==
                 std::vector<int>(blocks, rounds));
}
