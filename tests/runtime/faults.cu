// A kernel that fails in the way that the argument names, and what the calls after it return.
#include <cassert>
#include <string>

#include "common.cuh"

__global__ void store(int* pointer) { *pointer = 1; }
__global__ void insist(int value) { assert(value == 1); }
__global__ void trap() { __trap(); }

int main(int, char** arguments) {
  const std::string fault = arguments[1];
  int *value = on_device(2), count;
  if (fault == "null") store<<<1, 1>>>(nullptr);
  if (fault == "misaligned")
    store<<<1, 1>>>(reinterpret_cast<int*>(reinterpret_cast<char*>(value) + 1));
  if (fault == "assert") insist<<<1, 1>>>(0);
  if (fault == "trap") trap<<<1, 1>>>();
  std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
  std::puts(cudaGetErrorName(cudaGetLastError()));
  std::puts(cudaGetErrorName(cudaGetLastError()));
  std::puts(cudaGetErrorName(cudaGetDeviceCount(&count)));
  std::puts(cudaGetErrorName(cudaMalloc(&value, 4)));
  cudaFree(value);
}
