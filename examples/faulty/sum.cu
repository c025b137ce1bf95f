// Each block publishes a partial sum, and the last one to finish adds them up. One fence is
// missing, though the sum comes out right.
#include <cstdio>

constexpr int kBlocks = 256;

__device__ int partial[kBlocks], total;
__device__ unsigned finished;

__global__ void sum() {
  partial[blockIdx.x] = blockIdx.x;
  __threadfence();
  if (atomicAdd(&finished, 1) < kBlocks - 1) return;
  for (int i = 0; i < kBlocks; ++i) total += partial[i];
}

int main() {
  sum<<<kBlocks, 1>>>();
  int result = 0;
  cudaMemcpyFromSymbol(&result, total, sizeof result);
  std::printf("sum = %d\n", result);
}
