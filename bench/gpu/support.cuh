// Errors, device memory and graphs, for the benchmarks and the stress test.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

inline void require(bool holds, const char* complaint) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", complaint);
  std::exit(1);
}

inline void check(cudaError_t error) { require(error == cudaSuccess, cudaGetErrorName(error)); }

template <class T>
class DeviceArray {
 public:
  // Zero bytes.
  explicit DeviceArray(size_t size = 1) : size_(size) {
    if (size == 0) return;
    check(cudaMalloc(&data_, size * sizeof(T)));
    clear();
  }
  explicit DeviceArray(const std::vector<T>& elements) : DeviceArray(elements.size()) {
    write(elements);
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T* data() const { return data_; }
  void clear() { check(cudaMemset(data_, 0, size_ * sizeof(T))); }

  void write(const std::vector<T>& elements) {
    if (size_ == 0) return;
    check(cudaMemcpy(data_, elements.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
  }

  std::vector<T> read() const {
    std::vector<T> elements(size_);
    check(cudaMemcpy(elements.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return elements;
  }

 private:
  T* data_ = nullptr;
  size_t size_;
};

// What enqueue(stream) does, `times` over.
class Graph {
 public:
  template <class Enqueue>
  Graph(unsigned times, Enqueue enqueue) {
    check(cudaStreamCreate(&stream_));
    check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
    for (unsigned i = 0; i < times; ++i) enqueue(stream_);
    cudaGraph_t graph;
    check(cudaStreamEndCapture(stream_, &graph));
    check(cudaGraphInstantiate(&graph_, graph));
    check(cudaGraphDestroy(graph));
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    cudaGraphExecDestroy(graph_);
    cudaStreamDestroy(stream_);
  }

  void launch(cudaStream_t stream) const { check(cudaGraphLaunch(graph_, stream)); }
  cudaStream_t own_stream() const { return stream_; }

 private:
  cudaStream_t stream_;
  cudaGraphExec_t graph_;
};
