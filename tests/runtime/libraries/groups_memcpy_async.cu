// cooperative_groups::memcpy_async into two buffers in turn.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>

#include <cuda/barrier>

#include "../common.cuh"

namespace cg = cooperative_groups;
constexpr int kThreads = 64, kTile = 256, kTiles = 5;

__global__ void sum_tiles(const int* in, int* out) {
  __shared__ alignas(16) int buffers[2][kTile];
  const auto block = cg::this_thread_block();
  const cuda::aligned_size_t<16> bytes(sizeof buffers[0]);
  int sum = 0;
  cg::memcpy_async(block, buffers[0], in, bytes);
  for (int tile = 0; tile < kTiles; ++tile) {
    if (tile + 1 < kTiles) {
      cg::memcpy_async(block, buffers[(tile + 1) % 2], in + (tile + 1) * kTile, bytes);
      cg::wait_prior<1>(block);
    } else {
      cg::wait(block);
    }
    for (int i = threadIdx.x; i < kTile; i += kThreads) sum += buffers[tile % 2][kTile - 1 - i];
    block.sync();
  }
  out[threadIdx.x] = sum;
}

int main() {
  int* out = on_device(kThreads);
  sum_tiles<<<1, kThreads>>>(on_device(random_values(kTile * kTiles, 100)), out);
  print("sums", out, kThreads);
}
