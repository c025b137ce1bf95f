// cuBLASXt, whose calls take matrices wherever they lie, and return with the result.
#include <cublasXt.h>

#include "api/cublas/gemm.h"
#include "api/cublas/product.h"
#include "api/cuda/memory.h"
#include "api/cuda/streams.h"
#include "api/cuda/transfers.h"

namespace gridlock::cublas {
namespace {

// How the work is cut into tiles, and over which devices, changes no result.
struct XtContext {};

cuda::Handles<cublasXtHandle_t, XtContext>& handles() {
  static auto& handles =
      *new cuda::Handles<cublasXtHandle_t, XtContext>("handle", CUDA_ERROR_NOT_INITIALIZED);
  return handles;
}

// A matrix's copy on the device, with no gaps.
class Staged {
 public:
  explicit Staged(const Matrix& original)
      : length_(original.transposed ? original.columns : original.rows),
        count_(original.transposed ? original.rows : original.columns),
        original_(original),
        address_(cuda::allocate(driver::context(), length_ * count_ * size_of(original.type),
                                cuda::Origin::kDevice)) {}

  Matrix matrix() const {
    Matrix staged = original_;
    staged.data = cuda::pointer_to(address_);
    staged.leading = std::max<std::int64_t>(length_, 1);
    return staged;
  }
  void load() const { copy(matrix(), original_); }
  void store() const { copy(original_, matrix()); }
  void free() const { cuda::free_device_memory(driver::core(), address_); }

 private:
  void copy(const Matrix& to, const Matrix& from) const {
    const std::size_t size = size_of(to.type);
    const auto end = [&](const Matrix& matrix) {
      return cuda::CopyEnd{cuda::address_of(matrix.data), CU_MEMORYTYPE_UNIFIED,
                           matrix.leading * size};
    };
    cuda::transfer(
        driver::stream_of(nullptr),
        cuda::copy_node(driver::core(), cuda::copy_of(end(to), end(from), length_ * size, count_)));
  }

  std::size_t length_;
  std::size_t count_;
  Matrix original_;
  cuda::Address address_;
};

struct XtArgument {
  const void* data;
  std::size_t leading;
  cublasOperation_t operation = CUBLAS_OP_N;
};

void multiply_anywhere(cublasXtHandle_t handle, cudaDataType type, std::int64_t m, std::int64_t n,
                       std::int64_t k, const XtArgument& a, const XtArgument& b,
                       const XtArgument& c, const void* alpha, const void* beta) {
  handles().share(handle);
  cuda::require(alpha != nullptr && beta != nullptr, "alpha or beta is null");
  const auto stage = [&](const XtArgument& given, std::int64_t rows, std::int64_t columns) {
    return Staged({given.data, type, rows, columns, static_cast<std::int64_t>(given.leading), 0,
                   given.operation != CUBLAS_OP_N});
  };
  const Staged left = stage(a, m, k), right = stage(b, k, n), result = stage(c, m, n);
  left.load();
  right.load();
  if (load(beta, type) != 0) result.load();
  enqueue({left.matrix(),
           right.matrix(),
           result.matrix(),
           result.matrix(),
           {alpha, type},
           {beta, type}},
          nullptr);
  result.store();
  for (const Staged* const staged : {&left, &right, &result}) staged->free();
}

}  // namespace

extern "C" {

cublasStatus_t cublasXtCreate(cublasXtHandle_t* handle) {
  return call(__func__, [&] { cuda::pointee(handle) = handles().add(); });
}

cublasStatus_t cublasXtDestroy(cublasXtHandle_t handle) {
  return call(__func__, [&] { handles().remove(handle); });
}

cublasStatus_t cublasXtDeviceSelect(cublasXtHandle_t handle, int count, int ordinals[]) {
  return call(__func__, [&] {
    handles().share(handle);
    for (int i = 0; i < count; ++i) driver::require_device((&cuda::pointee(ordinals))[i]);
  });
}

cublasStatus_t cublasXtSetBlockDim(cublasXtHandle_t handle, int size) {
  return call(__func__, [&] {
    handles().share(handle);
    cuda::require(size > 0, "a tile can't be empty");
  });
}

cublasStatus_t cublasXtSgemm(cublasXtHandle_t handle, cublasOperation_t op_a,
                             cublasOperation_t op_b, std::size_t m, std::size_t n, std::size_t k,
                             const float* alpha, const float* a, std::size_t lda, const float* b,
                             std::size_t ldb, const float* beta, float* c, std::size_t ldc) {
  return call(__func__, [&] {
    multiply_anywhere(handle, CUDA_R_32F, m, n, k, {a, lda, op_a}, {b, ldb, op_b}, {c, ldc}, alpha,
                      beta);
  });
}

cublasStatus_t cublasXtDgemm(cublasXtHandle_t handle, cublasOperation_t op_a,
                             cublasOperation_t op_b, std::size_t m, std::size_t n, std::size_t k,
                             const double* alpha, const double* a, std::size_t lda, const double* b,
                             std::size_t ldb, const double* beta, double* c, std::size_t ldc) {
  return call(__func__, [&] {
    multiply_anywhere(handle, CUDA_R_64F, m, n, k, {a, lda, op_a}, {b, ldb, op_b}, {c, ldc}, alpha,
                      beta);
  });
}

}  // extern "C"
}  // namespace gridlock::cublas
