// cub::BlockRadixSort of keys with values.
#include <cub/block/block_radix_sort.cuh>

#include "../common.cuh"

constexpr int kThreads = 128, kItems = 3, kBlocks = 3, kCount = kThreads * kItems * kBlocks;

__global__ void sort_tiles(int* keys, int* places) {
  using Sort = cub::BlockRadixSort<int, kThreads, kItems, int>;
  __shared__ Sort::TempStorage storage;
  const int first = (blockIdx.x * kThreads + threadIdx.x) * kItems;
  int own_keys[kItems], own_places[kItems];
  for (int i = 0; i < kItems; ++i) {
    own_keys[i] = keys[first + i] - 500;
    own_places[i] = first + i;
  }
  Sort(storage).SortDescending(own_keys, own_places);
  for (int i = 0; i < kItems; ++i) {
    keys[first + i] = own_keys[i];
    places[first + i] = own_places[i];
  }
}

int main() {
  int *keys = on_device(random_values(kCount, 1000)), *places = on_device(kCount);
  sort_tiles<<<kBlocks, kThreads>>>(keys, places);
  print("keys", keys, kCount);
  print("places", places, kCount);
}
