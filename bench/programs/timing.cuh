// What the benchmark's programs share. Like the workloads, each prints its time and a verdict.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

inline long argument(int argc, char** argv, int index, long otherwise) {
  return index < argc ? std::atol(argv[index]) : otherwise;
}

template <class Launches>
void time_kernels(Launches launches) {
  cudaDeviceSynchronize();
  const auto start = std::chrono::steady_clock::now();
  launches();
  cudaDeviceSynchronize();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::printf("kernel seconds: %.6f\n", taken.count());
}

inline int verdict(bool right) {
  right &= cudaGetLastError() == cudaSuccess;
  std::puts(right ? "ok" : "wrong");
  return !right;
}

template <class T>
T* allocate(size_t count) {
  T* device = nullptr;
  cudaMalloc(&device, count * sizeof(T));
  return device;
}

template <class T>
std::vector<T> download(const T* device, size_t count) {
  std::vector<T> host(count);
  cudaMemcpy(host.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost);
  return host;
}
