#include "api/cublas/gemm.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "api/common/call.h"
#include "api/cublas/product.h"
#include "api/cuda/streams.h"
#include "api/cuda/transfers.h"

namespace gridlock::cublas {
namespace {

using cuda::require;
using Operand = device::Routine::Operand;

struct Use {
  const char* name;
  const void** pointer;  // in the Gemm
  Operand operand;
};

Use use_of(const char* name, Matrix& matrix, std::int64_t batch, bool writes) {
  const std::uint64_t size = size_of(matrix.type);
  const std::uint64_t length = matrix.transposed ? matrix.columns : matrix.rows;
  const std::uint64_t count = matrix.transposed ? matrix.rows : matrix.columns;
  return {name,
          &matrix.data,
          {{cuda::address_of(matrix.data), matrix.leading * size, matrix.batch_stride * size},
           {length * size, count, static_cast<std::uint64_t>(batch)},
           writes}};
}

// The device memory that the product touches, always in the same order.
std::vector<Use> uses_of(Gemm& gemm) {
  std::vector<Use> uses{use_of("D", gemm.d, gemm.batch, true)};
  if (gemm.a.columns > 0) {
    uses.push_back(use_of("A", gemm.a, gemm.batch, false));
    uses.push_back(use_of("B", gemm.b, gemm.batch, false));
  }
  if (gemm.c.data != nullptr) uses.push_back(use_of("C", gemm.c, gemm.batch, false));
  if (gemm.bias) uses.push_back(use_of("the bias", *gemm.bias, gemm.batch, false));
  if (gemm.auxiliary) {
    uses.push_back(use_of("the auxiliary matrix", *gemm.auxiliary, gemm.batch,
                          gemm.activation != Activation::kGeluGradient));
  }
  if (gemm.bias_gradient) {
    uses.push_back(use_of("the bias gradient", *gemm.bias_gradient, gemm.batch, true));
  }
  for (Scalar* const scalar : {&gemm.alpha, &gemm.beta}) {
    if (!scalar->on_device) continue;
    uses.push_back({"alpha or beta",
                    &scalar->data,
                    {{cuda::address_of(scalar->data)}, {size_of(scalar->type)}}});
  }
  return uses;
}

void check_shape(const Gemm& gemm) {
  require(gemm.batch >= 0, "the batch count is negative");
  for (const Matrix& matrix : {gemm.a, gemm.b, gemm.c, gemm.d}) {
    require(std::min(matrix.rows, matrix.columns) >= 0 &&
                std::max(matrix.rows, matrix.columns) <= std::numeric_limits<int>::max(),
            "a matrix has a negative size");
    require(matrix.leading >=
                std::max<std::int64_t>(matrix.transposed ? matrix.columns : matrix.rows, 1),
            "a leading dimension is less than the length of a column");
    if (matrix.batch_stride < 0) throw Unsupported("a negative batch stride is not supported");
  }
  require(gemm.a.rows == gemm.d.rows && gemm.b.columns == gemm.d.columns &&
              gemm.a.columns == gemm.b.rows && gemm.c.rows == gemm.d.rows &&
              gemm.c.columns == gemm.d.columns,
          "the sizes of the matrices don't match");
}

double host_value(const Scalar& scalar) {
  size_of(scalar.type);
  require(scalar.data != nullptr, "alpha or beta is null");
  return scalar.on_device ? 1 : load(scalar.data, scalar.type);
}

}  // namespace

void check_bounds(const char* name, const Operand& operand) {
  try {
    cuda::require_allocated(driver::core(), operand.place, operand.extent);
  } catch (const cuda::Failure& failure) {
    Location location = api::Call::line()();
    location.role = operand.writes ? "write" : "read";
    location.text = failure.reason;
    api::record(
        {.kind = report::Kind::kOutOfBounds,
         .message = std::string(name) + " is out of bounds in " + std::string(api::Call::name()),
         .locations = {location}});
    cuda::fail(CUDA_ERROR_ILLEGAL_ADDRESS, {});
  }
}

void enqueue(const Gemm& given, cudaStream_t stream) {
  check_shape(given);
  if (given.d.rows == 0 || given.d.columns == 0 || given.batch == 0) return;
  const double alpha = host_value(given.alpha), beta = host_value(given.beta);
  Gemm gemm = given;
  if (beta == 0) gemm.c.data = nullptr;
  require_blas();

  device::Command command = api::command(device::Marker{});
  device::Routine routine;
  for (Use& use : uses_of(gemm)) {
    check_bounds(use.name, use.operand);
    // A factor of zero leaves its matrices unread, and one on the device is not known yet.
    const bool is_scaled_away = use.pointer == &gemm.c.data ? gemm.beta.on_device : alpha == 0;
    if (!use.operand.writes && !is_scaled_away) use.operand.input = use.name;
    routine.operands.push_back(use.operand);
  }
  routine.function = [gemm, alpha, beta](const std::vector<std::byte*>& bytes) {
    Gemm on_host = gemm;
    const std::vector<Use> uses = uses_of(on_host);
    for (std::size_t i = 0; i < uses.size(); ++i) *uses[i].pointer = bytes[i];
    const auto value = [](const Scalar& scalar, double from_host) {
      return scalar.on_device ? load(scalar.data, scalar.type) : from_host;
    };
    multiply(on_host, value(on_host.alpha, alpha), value(on_host.beta, beta));
  };
  command.action = std::move(routine);
  cuda::enqueue(driver::stream_of(stream), {CU_GRAPH_NODE_TYPE_KERNEL, std::move(command)});
}

cudaDataType scale_type(cublasComputeType_t type) {
  switch (type) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC:
      return CUDA_R_16F;
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
      return CUDA_R_64F;
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC:
      return CUDA_R_32I;
    default:
      return CUDA_R_32F;
  }
}

}  // namespace gridlock::cublas
