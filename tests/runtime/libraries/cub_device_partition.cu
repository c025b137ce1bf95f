// cub::DevicePartition, whose tiles look back at the counts of earlier ones.
#include <cub/device/device_partition.cuh>

#include "../common.cuh"

struct IsOdd {
  __device__ bool operator()(int value) const { return value % 2 != 0; }
};

int main() {
  constexpr int kCount = 30'011;
  int *in = on_device(random_values(kCount, 1000)), *out = on_device(kCount), *odd = on_device(1);
  with_storage([&](void* storage, size_t& bytes) {
    return cub::DevicePartition::If(storage, bytes, in, out, odd, kCount, IsOdd{});
  });
  print("odd", odd, 1);
  print("partitioned", out, kCount);
}
