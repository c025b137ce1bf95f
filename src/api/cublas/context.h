// What the calls of cuBLAS share.
#pragma once

#include <vector>

#include "api/cublas/gemm.h"

namespace gridlock::cublas {

// The math mode is only kept: every product is computed in full precision.
struct Context {
  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
  cublasMath_t math_mode = CUBLAS_DEFAULT_MATH;
};

cuda::Handles<cublasHandle_t, Context>& contexts();

// The array is on the device, so the stream's earlier work runs first. That orders nothing.
std::vector<const void*> pointers_in(const void* array, int count, cudaStream_t stream);

}  // namespace gridlock::cublas
