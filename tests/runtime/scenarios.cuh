// What the programs of scenarios share: `PROGRAM NAME` has a fault, and `PROGRAM NAME fixed` has
// none. A finding must name every line that is marked with its scenario.
#pragma once

#include <cassert>
#include <map>
#include <string>

#include "common.cuh"

constexpr int kCount = 64;
constexpr size_t kBytes = kCount * sizeof(int);
inline bool fixed;
inline cudaStream_t first, second;
inline int *x, *y;

inline void order(cudaStream_t before, cudaStream_t after) {
  cudaEvent_t event;
  CHECK(cudaEventCreate(&event));
  CHECK(cudaEventRecord(event, before));
  CHECK(cudaStreamWaitEvent(after, event));
}

inline int* managed(size_t bytes = kBytes) {
  int* pointer;
  CHECK(cudaMallocManaged(&pointer, bytes));
  std::memset(pointer, 0, bytes);
  return pointer;
}

inline int* pinned(size_t bytes = kBytes) {
  int* pointer;
  CHECK(cudaMallocHost(&pointer, bytes));
  std::memset(pointer, 0, bytes);
  return pointer;
}

static __global__ void clear(int* values) { values[threadIdx.x] = 0; }

#define SCENARIO(name) \
  { #name, name }

// What the scenario leaves queued runs at exit.
inline void run_scenario(int count, char** arguments,
                         const std::map<std::string, void (*)()>& scenarios) {
  fixed = count > 2;
  CHECK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
  CHECK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
  x = on_device(std::vector<int>(kCount));
  y = on_device(kCount);
  clear<<<1, kCount>>>(y);
  CHECK(cudaDeviceSynchronize());
  scenarios.at(arguments[1])();
}
