// cub::DeviceHistogram with even bins.
#include <cub/device/device_histogram.cuh>

#include "../common.cuh"

int main() {
  constexpr int kCount = 40'003, kBins = 50;
  int *in = on_device(random_values(kCount, 1100)), *bins = on_device(kBins);
  with_storage([&](void* storage, size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(storage, bytes, in, bins, kBins + 1, 0, 1000,
                                               kCount);
  });
  print("bins", bins, kBins);
}
