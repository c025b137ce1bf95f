// cub::BlockReduce with each algorithm, over a last block that is partly full.
#include <cub/block/block_reduce.cuh>

#include "../common.cuh"

constexpr int kThreads = 160, kCount = 1000, kBlocks = 7;

template <cub::BlockReduceAlgorithm kAlgorithm>
__global__ void sum_blocks(const int* in, int* sums) {
  using Reduce = cub::BlockReduce<int, kThreads, kAlgorithm>;
  __shared__ typename Reduce::TempStorage storage;
  const int first = blockIdx.x * kThreads, valid = min(kThreads, kCount - first);
  int value;
  if (threadIdx.x < valid) value = in[first + threadIdx.x];
  const int sum = Reduce(storage).Sum(value, valid);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

int main() {
  int *in = on_device(random_values(kCount, 100)), *sums = on_device(kBlocks);
  sum_blocks<cub::BLOCK_REDUCE_WARP_REDUCTIONS><<<kBlocks, kThreads>>>(in, sums);
  print("by warps", sums, kBlocks);
  sum_blocks<cub::BLOCK_REDUCE_RAKING><<<kBlocks, kThreads>>>(in, sums);
  print("raking", sums, kBlocks);
  sum_blocks<cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY><<<kBlocks, kThreads>>>(in, sums);
  print("commutative", sums, kBlocks);
}
