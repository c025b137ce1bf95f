// cub::DeviceReduce: a sum, and the place of the largest value.
#include <cub/device/device_reduce.cuh>

#include "../common.cuh"

int main() {
  constexpr int kCount = 50'001;
  int *in = on_device(random_values(kCount, 30'000)), *result = on_device(1);
  long long* place = on_device<long long>(1);
  with_storage([&](void* storage, size_t& bytes) {
    return cub::DeviceReduce::Sum(storage, bytes, in, result, kCount);
  });
  print("sum", result, 1);
  with_storage([&](void* storage, size_t& bytes) {
    return cub::DeviceReduce::ArgMax(storage, bytes, in, result, place, kCount);
  });
  print("largest", result, 1);
  print("place", place, 1);
}
