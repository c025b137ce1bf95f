// Blocks pass values round a ring, and meet at a hand-made barrier after each step. The barrier
// counts correctly, but has no fences.
#include <cstdio>

constexpr int kBlocks = 4, kSteps = 6;

__device__ int ring[2][kBlocks];
__device__ unsigned arrivals;

__device__ void meet(unsigned round) {
  atomicAdd(&arrivals, 1);
  while (atomicAdd(&arrivals, 0) < (round + 1) * kBlocks) {}
}

__global__ void relay() {
  for (int step = 0; step < kSteps; ++step) {
    ring[1 - step % 2][blockIdx.x] = ring[step % 2][(blockIdx.x + 1) % kBlocks] + 1;
    meet(step);
  }
}

int main() {
  relay<<<kBlocks, 1>>>();
  int result = 0;
  cudaMemcpyFromSymbol(&result, ring, sizeof result);
  std::puts(result == kSteps ? "ok" : "wrong");
}
