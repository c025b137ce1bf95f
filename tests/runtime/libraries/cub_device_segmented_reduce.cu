// cub::DeviceSegmentedReduce over segments of many lengths, one of them empty.
#include <cub/device/device_segmented_reduce.cuh>

#include "../common.cuh"

int main() {
  const std::vector<int> offsets{0, 1, 1, 34, 300, 4397, 12'000};
  const int segments = offsets.size() - 1;
  int *in = on_device(random_values(offsets.back(), 1000)), *starts = on_device(offsets);
  int* sums = on_device(segments);
  with_storage([&](void* storage, size_t& bytes) {
    return cub::DeviceSegmentedReduce::Sum(storage, bytes, in, sums, segments, starts, starts + 1);
  });
  print("sums", sums, segments);
}
