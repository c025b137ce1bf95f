// thrust::inclusive_scan_by_key, on a stream and without waiting.
#include <thrust/execution_policy.h>
#include <thrust/scan.h>

#include "../common.cuh"

int main() {
  constexpr int kCount = 20'003;
  int *keys = on_device(random_values(kCount, 2)), *values = on_device(random_values(kCount, 100));
  int* sums = on_device(kCount);
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  thrust::inclusive_scan_by_key(thrust::cuda::par_nosync.on(stream), keys, keys + kCount, values,
                                sums);
  print("sums", sums, kCount);
}
