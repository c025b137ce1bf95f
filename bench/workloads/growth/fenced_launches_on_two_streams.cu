// Each launch fills its own slice, and then adds to one total under a lock. Two streams take turns.
// SCALE multiplies the number of launches.
#include "../../programs/timing.cuh"

__global__ void fill_and_count(int* slice, int* lock, int* total) {
  slice[threadIdx.x] = 1;
  if (threadIdx.x != 0) return;
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  ++*total;
  __threadfence();
  atomicExch(lock, 0);
}

int main(int argc, char** argv) {
  const int launches = 200 * argument(argc, argv, 1, 1);
  int *const slices = allocate<int>(32 * launches), *const shared = allocate<int>(2);
  cudaMemset(shared, 0, 2 * sizeof(int));
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  time_kernels([&] {
    for (int i = 0; i < launches; ++i)
      fill_and_count<<<1, 32, 0, streams[i % 2]>>>(slices + 32 * i, shared, shared + 1);
  });
  return verdict(download(shared, 2)[1] == launches);
}
