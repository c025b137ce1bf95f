// Calls that fail or are refused, by name. A finding must name the line marked with its scenario.
#include <cublas_v2.h>
#include <cuda.h>

#include <string>

#include "common.cuh"

__global__ void idle() {}

cudaError_t passed_on(void* pointer) { return cudaFreeHost(pointer); }

int main(int, char** arguments) {
  const std::string scenario = arguments[1];
  float* small = on_device<float>(4);
  void* pointer;
  if (scenario == "dropped_launch") idle<<<1, 2000>>>();  // <- dropped_launch
  if (scenario == "dropped_result") cudaFreeHost(small);  // <- dropped_result
  if (scenario == "dropped_by_template")
    cudaMalloc(&small, size_t{1} << 40);  // <- dropped_by_template
  if (scenario == "tested_result" && cudaFreeHost(small) != cudaSuccess) std::puts("seen");
  if (scenario == "tested_by_caller" && passed_on(small) != cudaSuccess) std::puts("seen");
  if (scenario == "asked_later") {
    cudaMalloc(&pointer, size_t{1} << 40);
    idle<<<0, 1>>>();
    if (cudaGetLastError() != cudaSuccess) std::puts("seen");
  }
  idle<<<1, 1>>>();

  if (scenario == "host_reads_device") std::printf("%f\n", small[1]);  // <- host_reads_device

  cublasHandle_t handle;
  const float one = 1, zero = 0;
  cublasCreate(&handle);
  if (scenario == "cudaIpcCloseMemHandle") cudaIpcCloseMemHandle(small);  // <- cudaIpcCloseMemHandle
  if (scenario == "cuIpcCloseMemHandle") cuIpcCloseMemHandle(0);  // <- cuIpcCloseMemHandle
  if (scenario == "cublasSscal") cublasSscal(handle, 4, &one, small, 1);   // <- cublasSscal
  const auto square = [&](int n) {
    constexpr cublasOperation_t kN = CUBLAS_OP_N;
    float* result = on_device<float>(n * n);
    cublasSgemm(handle, kN, kN, n, n, n, &one, small, n, small, n, &zero, result, n);  // <- gemm
  };
  if (scenario == "gemm_past_the_end") square(3);
  if (scenario == "gemm_race") {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMemsetAsync(small, 0, 16, stream);
    square(2);
  }
}
