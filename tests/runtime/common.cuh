// What the test programs share. They print only what must be the same on every GPU.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CHECK(call) check(call, __LINE__)

inline void check(cudaError_t error, int line) {
  if (error == cudaSuccess) return;
  std::printf("line %d: %s\n", line, cudaGetErrorName(error));
  std::exit(1);
}

#define EXPECT(...) expect(__VA_ARGS__, __LINE__)

inline void expect(bool holds, int line) {
  if (holds) return;
  std::printf("line %d is false\n", line);
  std::exit(1);
}

#define SHOW(...) show(#__VA_ARGS__, (__VA_ARGS__))

inline void show(const char* call, cudaError_t error) {
  std::printf("%s: %s\n", call, cudaGetErrorName(error));
  cudaGetLastError();
}

#ifdef CUDA_VERSION  // the program uses the driver
inline void show(const char* call, CUresult error) {
  const char* name;
  cuGetErrorName(error, &name);
  std::printf("%s: %s\n", call, name);
}

inline void check(CUresult error, int line) {
  if (error == CUDA_SUCCESS) return;
  const char* name;
  cuGetErrorName(error, &name);
  std::printf("line %d: %s\n", line, name);
  std::exit(1);
}
#endif

template <class T = int>
std::vector<T> random_values(int count, unsigned bound) {
  static std::uint32_t state = 1;
  std::vector<T> values(count);
  for (T& value : values) {
    state = state * 1664525 + 1013904223;
    value = static_cast<T>((state >> 8) % bound);
  }
  return values;
}

template <class T = int>
T* on_device(std::size_t count) {
  T* pointer;
  CHECK(cudaMalloc(&pointer, count * sizeof(T)));
  return pointer;
}

template <class T>
T* on_device(const std::vector<T>& values) {
  T* pointer = on_device<T>(values.size());
  CHECK(cudaMemcpy(pointer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return pointer;
}

template <class T>
std::vector<T> on_host(const T* pointer, std::size_t count) {
  CHECK(cudaGetLastError());
  std::vector<T> values(count);
  CHECK(cudaMemcpy(values.data(), pointer, count * sizeof(T), cudaMemcpyDefault));
  return values;
}

// The first and last values, and a hash of all of them.
template <class T>
void print(const char* name, const T* pointer, std::size_t count) {
  const std::vector<T> values = on_host(pointer, count);
  std::uint32_t hash = 0;
  for (const T& value : values) hash = hash * 31 + static_cast<long long>(value);
  std::printf("%s: %zu values, %lld ... %lld, hash %08x\n", name, count,
              static_cast<long long>(values.front()), static_cast<long long>(values.back()), hash);
}

// Calls a device-wide algorithm of CUB twice: for the size of its storage, and to run it.
template <class Algorithm>
void with_storage(Algorithm algorithm) {
  std::size_t bytes = 0;
  CHECK(algorithm(nullptr, bytes));
  void* storage = on_device<char>(bytes);
  CHECK(algorithm(storage, bytes));
  CHECK(cudaFree(storage));
}
