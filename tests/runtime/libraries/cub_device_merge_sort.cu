// cub::DeviceMergeSort, which reads past the valid keys of a tile, and launches kernels early.
#include <cub/device/device_merge_sort.cuh>

#include "../common.cuh"

struct ByLastDigits {
  __device__ bool operator()(int a, int b) const { return a % 100 < b % 100; }
};

int main() {
  constexpr int kCount = 15'013;
  int* keys = on_device(random_values(kCount, 100'000));
  with_storage([&](void* storage, size_t& bytes) {
    return cub::DeviceMergeSort::StableSortKeys(storage, bytes, keys, kCount, ByLastDigits{});
  });
  print("keys", keys, kCount);
}
