// cub::BlockDiscontinuity and BlockExchange: marks where runs begin, and stripes the marks.
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cuda/std/functional>

#include "../common.cuh"

constexpr int kThreads = 96, kItems = 4, kCount = kThreads * kItems;

__global__ void mark_heads(const int* in, int* heads) {
  using Discontinuity = cub::BlockDiscontinuity<int, kThreads>;
  using Exchange = cub::BlockExchange<int, kThreads, kItems>;
  __shared__ Discontinuity::TempStorage edges;
  __shared__ Exchange::TempStorage exchange;
  int items[kItems], flags[kItems];
  for (int i = 0; i < kItems; ++i) items[i] = in[threadIdx.x * kItems + i];
  Discontinuity(edges).FlagHeads(flags, items, cuda::std::not_equal_to<>{});
  Exchange(exchange).BlockedToStriped(flags, flags);
  for (int i = 0; i < kItems; ++i) heads[i * kThreads + threadIdx.x] = flags[i];
}

int main() {
  int* heads = on_device(kCount);
  mark_heads<<<1, kThreads>>>(on_device(random_values(kCount, 3)), heads);
  print("heads", heads, kCount);
}
