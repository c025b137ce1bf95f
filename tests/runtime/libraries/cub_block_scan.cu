// cub::BlockScan with a running prefix, between transposing loads and stores that share its
// storage.
#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

#include "../common.cuh"

constexpr int kThreads = 128, kItems = 4, kCount = 2777;

struct RunningTotal {
  int total = 0;
  __device__ int operator()(int tile_sum) { return (total += tile_sum) - tile_sum; }
};

__global__ void scan(const int* in, int* out) {
  using Load = cub::BlockLoad<int, kThreads, kItems, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<int, kThreads>;
  using Store = cub::BlockStore<int, kThreads, kItems, cub::BLOCK_STORE_TRANSPOSE>;
  __shared__ union {
    Load::TempStorage load;
    Scan::TempStorage scan;
    Store::TempStorage store;
  } storage;
  RunningTotal prefix;
  for (int first = 0; first < kCount; first += kThreads * kItems) {
    int items[kItems];
    Load(storage.load).Load(in + first, items, kCount - first, 0);
    __syncthreads();
    Scan(storage.scan).ExclusiveSum(items, items, prefix);
    __syncthreads();
    Store(storage.store).Store(out + first, items, kCount - first);
    __syncthreads();
  }
}

int main() {
  int* out = on_device(kCount);
  scan<<<1, kThreads>>>(on_device(random_values(kCount, 100)), out);
  print("prefix sums", out, kCount);
}
