#include "api/cublas/product.h"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>
#include <vector>

#include "base/half_float.h"

namespace gridlock::cublas {
namespace {

constexpr const char* kBlas = "libopenblas.so.0";

template <class Real>
using BlasGemm = void (*)(const char*, const char*, const int*, const int*, const int*, const Real*,
                          const Real*, const int*, const Real*, const int*, const Real*, Real*,
                          const int*);

void* blas() {
  static void* const library = dlopen(kBlas, RTLD_LAZY);
  return library;
}

template <class T>
T read(const void* element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

template <class T>
void write(void* element, T value) {
  std::memcpy(element, &value, sizeof value);
}

template <class Integer>
Integer saturated(double value) {
  using Limits = std::numeric_limits<Integer>;
  return static_cast<Integer>(
      std::clamp<double>(std::nearbyint(value), Limits::min(), Limits::max()));
}

void store(void* element, cudaDataType type, double value) {
  switch (type) {
    case CUDA_R_16F:
      return write(element, float_to_f16(static_cast<float>(value)));
    case CUDA_R_16BF:
      return write(element, float_to_bf16(static_cast<float>(value)));
    case CUDA_R_32F:
      return write(element, static_cast<float>(value));
    case CUDA_R_8I:
      return write(element, saturated<std::int8_t>(value));
    case CUDA_R_32I:
      return write(element, saturated<std::int32_t>(value));
    default:
      return write(element, value);
  }
}

// Calls visit(element, its index by columns) for one matrix of a batch.
template <class Visit>
void for_elements(const Matrix& matrix, std::int64_t batch, Visit visit) {
  const std::size_t size = size_of(matrix.type);
  auto* const first =
      static_cast<char*>(const_cast<void*>(matrix.data)) + batch * matrix.batch_stride * size;
  const std::int64_t row_step = matrix.transposed ? matrix.leading : 1;
  const std::int64_t column_step = matrix.transposed ? 1 : matrix.leading;
  for (std::int64_t column = 0; column < matrix.columns; ++column) {
    for (std::int64_t row = 0; row < matrix.rows; ++row) {
      visit(first + (row * row_step + column * column_step) * size, row + column * matrix.rows);
    }
  }
}

template <class Real>
std::vector<Real> unpack(const Matrix& matrix, std::int64_t batch) {
  std::vector<Real> values(matrix.rows * matrix.columns);
  if (matrix.data == nullptr) return values;
  for_elements(matrix, batch, [&](const void* element, std::int64_t index) {
    values[index] = static_cast<Real>(load(element, matrix.type));
  });
  return values;
}

template <class Real>
void pack(const std::vector<Real>& values, const Matrix& matrix, std::int64_t batch) {
  for_elements(matrix, batch, [&](void* element, std::int64_t index) {
    store(element, matrix.type, values[index]);
  });
}

// cuBLASLt uses the approximation by tanh.
constexpr double kGeluScale = 0.7978845608028654;  // the root of 2 / pi
constexpr double kGeluCubic = 0.044715;

double gelu_gate(double x) { return std::tanh(kGeluScale * (x + kGeluCubic * x * x * x)); }
double gelu(double x) { return x * (1 + gelu_gate(x)) / 2; }
double gelu_slope(double x) {
  const double gate = gelu_gate(x);
  return (1 + gate + x * (1 - gate * gate) * kGeluScale * (1 + 3 * kGeluCubic * x * x)) / 2;
}

template <class Real>
void activate(const Gemm& gemm, std::int64_t batch, std::vector<Real>& d) {
  if (gemm.activation == Activation::kRelu) {
    for (Real& value : d) value = std::max(value, Real{0});
  } else if (gemm.activation == Activation::kGelu) {
    if (gemm.auxiliary) pack(d, *gemm.auxiliary, batch);
    for (Real& value : d) value = gelu(value);
  } else if (gemm.activation == Activation::kGeluGradient && gemm.auxiliary) {
    const std::vector<Real> inputs = unpack<Real>(*gemm.auxiliary, batch);
    for (std::size_t i = 0; i < d.size(); ++i) d[i] *= gelu_slope(inputs[i]);
  }
}

template <class Real>
void multiply_one(const Gemm& gemm, std::int64_t batch, Real alpha, Real beta,
                  const char* routine) {
  const std::vector<Real> a = unpack<Real>(gemm.a, batch), b = unpack<Real>(gemm.b, batch);
  std::vector<Real> d = unpack<Real>(gemm.c, batch);
  const int m = gemm.d.rows, n = gemm.d.columns, k = gemm.a.columns, b_leading = std::max(k, 1);
  reinterpret_cast<BlasGemm<Real>>(dlsym(blas(), routine))(
      "N", "N", &m, &n, &k, &alpha, a.data(), &m, b.data(), &b_leading, &beta, d.data(), &m);
  if (gemm.bias) {
    const std::vector<Real> bias = unpack<Real>(*gemm.bias, batch);
    for (std::size_t i = 0; i < d.size(); ++i) d[i] += bias[i % m];
  }
  activate(gemm, batch, d);
  pack(d, gemm.d, batch);
  if (!gemm.bias_gradient) return;

  const std::vector<Real>& terms = gemm.summed == Summed::kA   ? a
                                   : gemm.summed == Summed::kB ? b
                                                               : d;
  std::vector<double> sums(gemm.bias_gradient->rows);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    sums[gemm.summed == Summed::kB ? i / k : i % m] += terms[i];
  }
  pack(sums, *gemm.bias_gradient, batch);
}

}  // namespace

std::size_t size_of(cudaDataType type) {
  switch (type) {
    case CUDA_R_8I:
      return 1;
    case CUDA_R_16F:
    case CUDA_R_16BF:
      return 2;
    case CUDA_R_32F:
    case CUDA_R_32I:
      return 4;
    case CUDA_R_64F:
      return 8;
    default:
      throw Unsupported("a GEMM on complex, fp8 or fp4 data (cudaDataType " + std::to_string(type) +
                        ") is not supported");
  }
}

double load(const void* element, cudaDataType type) {
  switch (type) {
    case CUDA_R_16F:
      return f16_to_float(read<std::uint16_t>(element));
    case CUDA_R_16BF:
      return bf16_to_float(read<std::uint16_t>(element));
    case CUDA_R_32F:
      return read<float>(element);
    case CUDA_R_8I:
      return read<std::int8_t>(element);
    case CUDA_R_32I:
      return read<std::int32_t>(element);
    default:
      return read<double>(element);
  }
}

void require_blas() {
  if (blas() != nullptr) return;
  throw Unsupported(std::string("a GEMM of cuBLAS runs on OpenBLAS, but ") + kBlas +
                    " is not installed");
}

void multiply(const Gemm& gemm, double alpha, double beta) {
  // Sums of integers are exact in a double.
  const bool is_wide = gemm.alpha.type == CUDA_R_64F || gemm.alpha.type == CUDA_R_32I;
  for (std::int64_t batch = 0; batch < gemm.batch; ++batch) {
    if (is_wide) {
      multiply_one<double>(gemm, batch, alpha, beta, "dgemm_");
    } else {
      multiply_one<float>(gemm, batch, alpha, beta, "sgemm_");
    }
  }
}

}  // namespace gridlock::cublas
