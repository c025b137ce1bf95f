// One general matrix product for cuBLAS and cuBLASLt: D = epilogue(alpha * A * B + beta * C).
// It runs on the host's BLAS, in the order of its stream, and can race like any other command.
#pragma once

#include <cublas_api.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "api/common/process.h"
#include "api/driver/current.h"

namespace gridlock::cublas {

// Stored by columns.
struct Matrix {
  const void* data = nullptr;
  cudaDataType type = CUDA_R_32F;
  std::int64_t rows = 0;  // as it is used, after any transposition
  std::int64_t columns = 0;
  std::int64_t leading = 0;
  std::int64_t batch_stride = 0;
  bool transposed = false;
};

struct Scalar {
  const void* data = nullptr;
  cudaDataType type = CUDA_R_32F;
  bool on_device = false;
};

enum class Activation : std::uint8_t { kNone, kRelu, kGelu, kGeluGradient };
// What a bias gradient sums: the rows of A or of D, or the columns of B.
enum class Summed : std::uint8_t { kA, kB, kD };

struct Gemm {
  Matrix a{}, b{}, c{}, d{};
  Scalar alpha{}, beta{};
  std::int64_t batch = 1;
  std::optional<Matrix> bias{};
  Activation activation = Activation::kNone;
  std::optional<Matrix> auxiliary{};  // what goes into the GELU: written, or read for its gradient
  std::optional<Matrix> bias_gradient{};
  Summed summed = Summed::kD;
};

void enqueue(const Gemm& gemm, cudaStream_t stream);
// cuBLAS checks no bounds, so its kernel would reach outside the allocation. That is a finding, and
// fails the call.
void check_bounds(const char* name, const device::Routine::Operand& operand);

// The type of alpha and beta.
cudaDataType scale_type(cublasComputeType_t type);

// The frame of every call, as cudart::call is for the runtime.
cublasStatus_t call(std::string_view name, driver::Body body);
const char* status_name(cublasStatus_t status);
const char* status_text(cublasStatus_t status);

}  // namespace gridlock::cublas
