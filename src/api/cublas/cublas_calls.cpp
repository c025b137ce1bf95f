// cuBLAS: handles, matrix products, and the helpers that copy matrices.
#include <utility>
#include <vector>

#include "api/cublas/context.h"
#include "api/cublas/gemm.h"
#include "api/cuda/streams.h"
#include "api/cuda/transfers.h"

namespace gridlock::cublas {
namespace {

using cuda::pointee;
using cuda::require;

constexpr int kVersion = 130100;

struct Shape {
  cublasOperation_t a_operation, b_operation;
  int m, n, k;
  int batch = 1;
};

// A matrix, as the calls pass it.
struct Argument {
  const void* data;
  cudaDataType type;
  int leading;
  long long batch_stride = 0;

  Matrix as(int rows, int columns, cublasOperation_t operation = CUBLAS_OP_N) const {
    return {data, type, rows, columns, leading, batch_stride, operation != CUBLAS_OP_N};
  }
};

struct Scales {
  const void* alpha;
  const void* beta;
  cudaDataType type;
};

void run(cublasHandle_t handle, const Matrix& a, const Matrix& b, const Matrix& c,
         const Scales& scales, int batch) {
  const Context& context = contexts()[handle];
  const bool on_device = context.pointer_mode == CUBLAS_POINTER_MODE_DEVICE;
  enqueue({a,
           b,
           c,
           c,
           {scales.alpha, scales.type, on_device},
           {scales.beta, scales.type, on_device},
           batch},
          context.stream);
}

void run(cublasHandle_t handle, const Shape& shape, const Argument& a, const Argument& b,
         const Argument& c, const Scales& scales) {
  run(handle, a.as(shape.m, shape.k, shape.a_operation), b.as(shape.k, shape.n, shape.b_operation),
      c.as(shape.m, shape.n), scales, shape.batch);
}

cublasStatus_t gemm(std::string_view name, cublasHandle_t handle, const Shape& shape,
                    const Argument& a, const Argument& b, const Argument& c, const Scales& scales) {
  return call(name, [&] { run(handle, shape, a, b, c, scales); });
}

cublasStatus_t gemm_of_arrays(std::string_view name, cublasHandle_t handle, Shape shape,
                              const Argument& a, const Argument& b, const Argument& c,
                              const Scales& scales) {
  return call(name, [&] {
    const int count = std::exchange(shape.batch, 1);
    require(count >= 0, "the batch count is negative");
    if (count == 0) return;
    cudaStream_t stream = contexts()[handle].stream;
    const auto as = pointers_in(a.data, count, stream), bs = pointers_in(b.data, count, stream),
               cs = pointers_in(c.data, count, stream);
    for (int i = 0; i < count; ++i) {
      run(handle, shape, {as[i], a.type, a.leading}, {bs[i], b.type, b.leading},
          {cs[i], c.type, c.leading}, scales);
    }
  });
}

// A vector with an increment is a transposed row.
cublasStatus_t gemv(std::string_view name, cublasHandle_t handle, cublasOperation_t operation,
                    int m, int n, const Argument& a, const Argument& x, const Argument& y,
                    const Scales& scales) {
  return call(name, [&] {
    if (x.leading < 0 || y.leading < 0) throw Unsupported("a negative increment is not supported");
    if (operation != CUBLAS_OP_N) std::swap(m, n);
    run(handle, a.as(m, n, operation), x.as(n, 1, CUBLAS_OP_T), y.as(m, 1, CUBLAS_OP_T), scales, 1);
  });
}

cublasStatus_t copy_matrix(std::string_view name, int rows, int columns, std::int64_t size,
                           const void* from, int from_leading, void* to, int to_leading) {
  return call(name, [&] {
    require(rows >= 0 && columns >= 0 && size > 0 && from_leading >= rows && to_leading >= rows,
            "a size is negative, or a leading dimension too small");
    const CUDA_MEMCPY3D copy = cuda::copy_of(
        {cuda::address_of(to), CU_MEMORYTYPE_UNIFIED, static_cast<std::size_t>(to_leading * size)},
        {cuda::address_of(from), CU_MEMORYTYPE_UNIFIED,
         static_cast<std::size_t>(from_leading * size)},
        rows * size, columns);
    cuda::transfer(driver::stream_of(nullptr), cuda::copy_node(driver::core(), copy));
  });
}

}  // namespace

extern "C" {

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  return call(__func__, [&] { pointee(handle) = contexts().add(); });
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  return call(__func__, [&] {
    contexts().remove(handle);
    cuda::synchronize(driver::context());
  });
}

cublasStatus_t cublasGetVersion_v2(cublasHandle_t, int* version) {
  return call(__func__, [&] { pointee(version) = kVersion; });
}

const char* cublasGetStatusName(cublasStatus_t status) { return status_name(status); }
const char* cublasGetStatusString(cublasStatus_t status) { return status_text(status); }

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void*, std::size_t) {
  return call(__func__, [&] { contexts().share(handle); });
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  return call(__func__, [&] { contexts()[handle].stream = stream; });
}

cublasStatus_t cublasGetStream_v2(cublasHandle_t handle, cudaStream_t* stream) {
  return call(__func__, [&] { pointee(stream) = contexts()[handle].stream; });
}

cublasStatus_t cublasSetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t pointer_mode) {
  return call(__func__, [&] { contexts()[handle].pointer_mode = pointer_mode; });
}

cublasStatus_t cublasGetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t* pointer_mode) {
  return call(__func__, [&] { pointee(pointer_mode) = contexts()[handle].pointer_mode; });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t math_mode) {
  return call(__func__, [&] { contexts()[handle].math_mode = math_mode; });
}

cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* math_mode) {
  return call(__func__, [&] { pointee(math_mode) = contexts()[handle].math_mode; });
}

cublasStatus_t cublasSetMatrix(int rows, int columns, int size, const void* from, int from_leading,
                               void* to, int to_leading) {
  return copy_matrix(__func__, rows, columns, size, from, from_leading, to, to_leading);
}

cublasStatus_t cublasSetVector(int count, int size, const void* from, int from_step, void* to,
                               int to_step) {
  return copy_matrix(__func__, 1, count, size, from, from_step, to, to_step);
}

cublasStatus_t cublasGetMatrix(int rows, int columns, int size, const void* from, int from_leading,
                               void* to, int to_leading) {
  return copy_matrix(__func__, rows, columns, size, from, from_leading, to, to_leading);
}

cublasStatus_t cublasGetVector(int count, int size, const void* from, int from_step, void* to,
                               int to_step) {
  return copy_matrix(__func__, 1, count, size, from, from_step, to, to_step);
}

cublasStatus_t cublasSgemm_v2(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                              int m, int n, int k, const float* alpha, const float* a, int lda,
                              const float* b, int ldb, const float* beta, float* c, int ldc) {
  return gemm(__func__, handle, {op_a, op_b, m, n, k}, {a, CUDA_R_32F, lda}, {b, CUDA_R_32F, ldb},
              {c, CUDA_R_32F, ldc}, {alpha, beta, CUDA_R_32F});
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t op_a,
                                         cublasOperation_t op_b, int m, int n, int k,
                                         const float* alpha, const float* a, int lda,
                                         long long a_stride, const float* b, int ldb,
                                         long long b_stride, const float* beta, float* c, int ldc,
                                         long long c_stride, int batch) {
  return gemm(__func__, handle, {op_a, op_b, m, n, k, batch}, {a, CUDA_R_32F, lda, a_stride},
              {b, CUDA_R_32F, ldb, b_stride}, {c, CUDA_R_32F, ldc, c_stride},
              {alpha, beta, CUDA_R_32F});
}

cublasStatus_t cublasSgemmBatched(cublasHandle_t handle, cublasOperation_t op_a,
                                  cublasOperation_t op_b, int m, int n, int k, const float* alpha,
                                  const float* const a[], int lda, const float* const b[], int ldb,
                                  const float* beta, float* const c[], int ldc, int batch) {
  return gemm_of_arrays(__func__, handle, {op_a, op_b, m, n, k, batch}, {a, CUDA_R_32F, lda},
                        {b, CUDA_R_32F, ldb}, {c, CUDA_R_32F, ldc}, {alpha, beta, CUDA_R_32F});
}

cublasStatus_t cublasSgemv_v2(cublasHandle_t handle, cublasOperation_t op, int m, int n,
                              const float* alpha, const float* a, int lda, const float* x,
                              int x_step, const float* beta, float* y, int y_step) {
  return gemv(__func__, handle, op, m, n, {a, CUDA_R_32F, lda}, {x, CUDA_R_32F, x_step},
              {y, CUDA_R_32F, y_step}, {alpha, beta, CUDA_R_32F});
}

cublasStatus_t cublasDgemm_v2(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                              int m, int n, int k, const double* alpha, const double* a, int lda,
                              const double* b, int ldb, const double* beta, double* c, int ldc) {
  return gemm(__func__, handle, {op_a, op_b, m, n, k}, {a, CUDA_R_64F, lda}, {b, CUDA_R_64F, ldb},
              {c, CUDA_R_64F, ldc}, {alpha, beta, CUDA_R_64F});
}

cublasStatus_t cublasDgemmStridedBatched(cublasHandle_t handle, cublasOperation_t op_a,
                                         cublasOperation_t op_b, int m, int n, int k,
                                         const double* alpha, const double* a, int lda,
                                         long long a_stride, const double* b, int ldb,
                                         long long b_stride, const double* beta, double* c, int ldc,
                                         long long c_stride, int batch) {
  return gemm(__func__, handle, {op_a, op_b, m, n, k, batch}, {a, CUDA_R_64F, lda, a_stride},
              {b, CUDA_R_64F, ldb, b_stride}, {c, CUDA_R_64F, ldc, c_stride},
              {alpha, beta, CUDA_R_64F});
}

cublasStatus_t cublasDgemmBatched(cublasHandle_t handle, cublasOperation_t op_a,
                                  cublasOperation_t op_b, int m, int n, int k, const double* alpha,
                                  const double* const a[], int lda, const double* const b[],
                                  int ldb, const double* beta, double* const c[], int ldc,
                                  int batch) {
  return gemm_of_arrays(__func__, handle, {op_a, op_b, m, n, k, batch}, {a, CUDA_R_64F, lda},
                        {b, CUDA_R_64F, ldb}, {c, CUDA_R_64F, ldc}, {alpha, beta, CUDA_R_64F});
}

cublasStatus_t cublasDgemv_v2(cublasHandle_t handle, cublasOperation_t op, int m, int n,
                              const double* alpha, const double* a, int lda, const double* x,
                              int x_step, const double* beta, double* y, int y_step) {
  return gemv(__func__, handle, op, m, n, {a, CUDA_R_64F, lda}, {x, CUDA_R_64F, x_step},
              {y, CUDA_R_64F, y_step}, {alpha, beta, CUDA_R_64F});
}

cublasStatus_t cublasHgemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                           int m, int n, int k, const __half* alpha, const __half* a, int lda,
                           const __half* b, int ldb, const __half* beta, __half* c, int ldc) {
  return gemm(__func__, handle, {op_a, op_b, m, n, k}, {a, CUDA_R_16F, lda}, {b, CUDA_R_16F, ldb},
              {c, CUDA_R_16F, ldc}, {alpha, beta, CUDA_R_16F});
}

cublasStatus_t cublasHgemmStridedBatched(cublasHandle_t handle, cublasOperation_t op_a,
                                         cublasOperation_t op_b, int m, int n, int k,
                                         const __half* alpha, const __half* a, int lda,
                                         long long a_stride, const __half* b, int ldb,
                                         long long b_stride, const __half* beta, __half* c, int ldc,
                                         long long c_stride, int batch) {
  return gemm(__func__, handle, {op_a, op_b, m, n, k, batch}, {a, CUDA_R_16F, lda, a_stride},
              {b, CUDA_R_16F, ldb, b_stride}, {c, CUDA_R_16F, ldc, c_stride},
              {alpha, beta, CUDA_R_16F});
}

cublasStatus_t cublasHgemmBatched(cublasHandle_t handle, cublasOperation_t op_a,
                                  cublasOperation_t op_b, int m, int n, int k, const __half* alpha,
                                  const __half* const a[], int lda, const __half* const b[],
                                  int ldb, const __half* beta, __half* const c[], int ldc,
                                  int batch) {
  return gemm_of_arrays(__func__, handle, {op_a, op_b, m, n, k, batch}, {a, CUDA_R_16F, lda},
                        {b, CUDA_R_16F, ldb}, {c, CUDA_R_16F, ldc}, {alpha, beta, CUDA_R_16F});
}

cublasStatus_t cublasSgemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                             int m, int n, int k, const float* alpha, const void* a,
                             cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                             int ldb, const float* beta, void* c, cudaDataType c_type, int ldc) {
  return gemm(__func__, handle, {op_a, op_b, m, n, k}, {a, a_type, lda}, {b, b_type, ldb},
              {c, c_type, ldc}, {alpha, beta, CUDA_R_32F});
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                            int m, int n, int k, const void* alpha, const void* a,
                            cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                            int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t) {
  return gemm(__func__, handle, {op_a, op_b, m, n, k}, {a, a_type, lda}, {b, b_type, ldb},
              {c, c_type, ldc}, {alpha, beta, scale_type(compute)});
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t op_a,
                                          cublasOperation_t op_b, int m, int n, int k,
                                          const void* alpha, const void* a, cudaDataType a_type,
                                          int lda, long long a_stride, const void* b,
                                          cudaDataType b_type, int ldb, long long b_stride,
                                          const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long c_stride, int batch,
                                          cublasComputeType_t compute, cublasGemmAlgo_t) {
  return gemm(__func__, handle, {op_a, op_b, m, n, k, batch}, {a, a_type, lda, a_stride},
              {b, b_type, ldb, b_stride}, {c, c_type, ldc, c_stride},
              {alpha, beta, scale_type(compute)});
}

cublasStatus_t cublasGemmBatchedEx(cublasHandle_t handle, cublasOperation_t op_a,
                                   cublasOperation_t op_b, int m, int n, int k, const void* alpha,
                                   const void* const a[], cudaDataType a_type, int lda,
                                   const void* const b[], cudaDataType b_type, int ldb,
                                   const void* beta, void* const c[], cudaDataType c_type, int ldc,
                                   int batch, cublasComputeType_t compute, cublasGemmAlgo_t) {
  return gemm_of_arrays(__func__, handle, {op_a, op_b, m, n, k, batch}, {a, a_type, lda},
                        {b, b_type, ldb}, {c, c_type, ldc}, {alpha, beta, scale_type(compute)});
}

}  // extern "C"
}  // namespace gridlock::cublas
