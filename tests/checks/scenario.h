// A program of many small scenarios, so that nvcc runs once for all. The argument names one.
#pragma once

#include <cstdio>
#include <map>
#include <string>
#include <vector>

inline std::map<std::string, bool (*)()>& scenarios() {
  static std::map<std::string, bool (*)()> all;
  return all;
}

// The body returns whether the result is right.
#define SCENARIO(name)                                                   \
  bool name();                                                           \
  const bool name##_is_listed = scenarios().emplace(#name, name).second; \
  bool name()

template <class T = int>
T* zeros(size_t count) {
  T* device = nullptr;
  cudaMalloc(&device, count * sizeof(T));
  cudaMemset(device, 0, count * sizeof(T));
  return device;
}

template <class T = int>
T* unwritten(size_t count) {
  T* device = nullptr;
  cudaMalloc(&device, count * sizeof(T));
  return device;
}

template <class T>
T fetch(const T* device) {
  T value{};
  cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

// With no argument, it runs them all.
inline int run_scenarios(int argc, char** argv) {
  bool right = true;
  for (const auto& [name, run] : scenarios()) {
    if (argc > 1 && name != argv[1]) continue;
    if (run() && cudaDeviceSynchronize() == cudaSuccess) continue;
    std::printf("wrong: %s\n", name.c_str());
    right = false;
  }
  if (right) std::puts("ok");
  return right ? 0 : 1;
}
