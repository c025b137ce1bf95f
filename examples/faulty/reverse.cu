// Reverses an array through shared memory. One barrier is missing.
#include <cstdio>

constexpr int kCount = 64;

__global__ void reverse(int* values) {
  __shared__ int tile[kCount];
  tile[threadIdx.x] = values[threadIdx.x];
  values[threadIdx.x] = tile[kCount - 1 - threadIdx.x];
}

int main() {
  int* values = nullptr;
  cudaMallocManaged(&values, kCount * sizeof(int));
  for (int i = 0; i < kCount; ++i) values[i] = i;
  reverse<<<1, kCount>>>(values);
  cudaDeviceSynchronize();
  bool is_right = true;
  for (int i = 0; i < kCount; ++i) is_right &= values[i] == kCount - 1 - i;
  std::puts(is_right ? "ok" : "wrong");
}
