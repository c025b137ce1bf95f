// cub_sort_scan sort|scan: CUB's radix sort, or its inclusive sum, of 2^22 keys.
#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <numeric>
#include <string>

#include "timing.cuh"

int main(int argc, char** argv) {
  constexpr int kKeys = 1 << 22;
  const bool sort = argc < 2 || std::string(argv[1]) == "sort";
  std::vector<unsigned> keys(kKeys);
  for (int at = 0; at < kKeys; ++at) keys[at] = at * 2654435761u;
  unsigned *input = allocate<unsigned>(kKeys), *output = allocate<unsigned>(kKeys);
  cudaMemcpy(input, keys.data(), kKeys * sizeof(unsigned), cudaMemcpyHostToDevice);

  size_t bytes = 0;
  const auto run = [&](char* storage) {
    return sort ? cub::DeviceRadixSort::SortKeys(storage, bytes, input, output, kKeys)
                : cub::DeviceScan::InclusiveSum(storage, bytes, input, output, kKeys);
  };
  run(nullptr);
  char* storage = allocate<char>(bytes);
  time_kernels([&] { run(storage); });

  if (sort) {
    std::sort(keys.begin(), keys.end());
  } else {
    std::partial_sum(keys.begin(), keys.end(), keys.begin());
  }
  return verdict(download(output, kKeys) == keys);
}
