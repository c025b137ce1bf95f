// Tiles of cooperative groups, smaller and larger than a warp, with reduce and scan.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "../common.cuh"

namespace cg = cooperative_groups;
constexpr int kThreads = 256;

template <int kSize>
__global__ void combine(const int* in, int* out) {
  const auto tile = cg::tiled_partition<kSize>(cg::this_thread_block());
  const int value = in[threadIdx.x];
  const int largest = cg::reduce(tile, value, cg::greater<int>());
  const int prefix = cg::inclusive_scan(tile, value);
  out[threadIdx.x] = largest * 1000 + prefix + tile.shfl(value, 3);
}

int main() {
  int *in = on_device(random_values(kThreads, 100)), *out = on_device(kThreads);
  combine<8><<<1, kThreads>>>(in, out);
  print("tiles of 8", out, kThreads);
  combine<32><<<1, kThreads>>>(in, out);
  print("tiles of 32", out, kThreads);
  combine<128><<<1, kThreads>>>(in, out);
  print("tiles of 128", out, kThreads);
}
