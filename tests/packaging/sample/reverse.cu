#include <cstdlib>
#include <gridlock/mutex.cuh>

__global__ void reverse(int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
#ifdef WITH_BARRIER
  __syncthreads();
#endif
  out[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

int main(int, char** argv) {
  int* out;
  cudaMalloc(&out, 64 * sizeof(int));
  reverse<<<1, std::atoi(argv[1])>>>(out);
  return cudaDeviceSynchronize();
}
