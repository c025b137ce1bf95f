// cub::WarpScan and WarpReduce on logical warps: 16 lanes shuffle, and 7 go through shared memory.
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "../common.cuh"

constexpr int kThreads = 64;

__global__ void scan_halves(const int* in, int* out) {
  using Scan = cub::WarpScan<int, 16>;
  __shared__ Scan::TempStorage storage[kThreads / 16];
  Scan(storage[threadIdx.x / 16]).InclusiveSum(in[threadIdx.x], out[threadIdx.x]);
}

__global__ void scan_seven(const int* in, int* out) {
  using Scan = cub::WarpScan<int, 7>;
  __shared__ Scan::TempStorage storage;
  if (threadIdx.x < 7) Scan(storage).ExclusiveSum(in[threadIdx.x], out[threadIdx.x]);
}

__global__ void sum_segments(const int* in, int* out) {
  using Reduce = cub::WarpReduce<int>;
  __shared__ Reduce::TempStorage storage[kThreads / 32];
  const bool is_head = threadIdx.x % 32 % 5 == 0;
  const int sum = Reduce(storage[threadIdx.x / 32]).HeadSegmentedSum(in[threadIdx.x], is_head);
  out[threadIdx.x] = is_head ? sum : 0;
}

int main() {
  int *in = on_device(random_values(kThreads, 100)), *out = on_device(kThreads);
  scan_halves<<<1, kThreads>>>(in, out);
  print("halves", out, kThreads);
  scan_seven<<<1, kThreads>>>(in, out);
  print("seven", out, 7);
  sum_segments<<<1, kThreads>>>(in, out);
  print("segments", out, kThreads);
}
