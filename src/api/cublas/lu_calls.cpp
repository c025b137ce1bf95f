// LU factorization of many small matrices.
#include <algorithm>
#include <cmath>
#include <utility>

#include "api/common/call.h"
#include "api/cublas/context.h"
#include "api/cuda/streams.h"

namespace gridlock::cublas {
namespace {

// LAPACK's has no form without pivoting. Gives the first column with a pivot of zero, from 1; or 0.
template <class Real>
int factorize(Real* matrix, int n, int leading, int* pivots) {
  const auto at = [&](int row, int column) -> Real& {
    return matrix[row + std::size_t{1} * column * leading];
  };
  int singular = 0;
  for (int step = 0; step < n; ++step) {
    if (pivots != nullptr) {
      const Real* const largest = std::ranges::max_element(&at(step, step), &at(n, step), {},
                                                           [](Real x) { return std::abs(x); });
      const int pivot = largest - &at(0, step);
      pivots[step] = pivot + 1;
      for (int column = 0; column < n; ++column) std::swap(at(step, column), at(pivot, column));
    }
    if (at(step, step) == 0) {
      if (singular == 0) singular = step + 1;
      continue;
    }
    for (int row = step + 1; row < n; ++row) at(row, step) /= at(step, step);
    for (int column = step + 1; column < n; ++column) {
      for (int row = step + 1; row < n; ++row) at(row, column) -= at(row, step) * at(step, column);
    }
  }
  return singular;
}

template <class Real>
void factorize_all(cublasHandle_t handle, int n, Real* const* matrices, int leading, int* pivots,
                   int* singular, int count) {
  cudaStream_t stream = contexts()[handle].stream;
  cuda::require(n >= 0 && count >= 0 && leading >= std::max(n, 1),
                "a size is negative, or the leading dimension too small");
  if (n == 0 || count == 0) return;
  const auto size = static_cast<std::size_t>(n);
  for (const void* const matrix : pointers_in(matrices, count, stream)) {
    const device::Place place{cuda::address_of(matrix), leading * sizeof(Real)};
    const device::Extent extent{size * sizeof(Real), size};
    device::Routine routine{{{place, extent, false, "A"},
                             {place, extent, true},
                             {{cuda::address_of(singular++)}, {sizeof(int)}, true}}};
    check_bounds("A", routine.operands[0]);
    check_bounds("infoArray", routine.operands[2]);
    if (pivots != nullptr) {
      routine.operands.push_back(
          {{cuda::address_of(std::exchange(pivots, pivots + n))}, {size * sizeof(int)}, true});
      check_bounds("PivotArray", routine.operands[3]);
    }
    routine.function = [n, leading](const std::vector<std::byte*>& bytes) {
      *reinterpret_cast<int*>(bytes[2]) =
          factorize(reinterpret_cast<Real*>(bytes[0]), n, leading,
                    bytes.size() > 3 ? reinterpret_cast<int*>(bytes[3]) : nullptr);
    };
    cuda::enqueue(driver::stream_of(stream),
                  {CU_GRAPH_NODE_TYPE_KERNEL, api::command(std::move(routine))});
  }
}

}  // namespace

extern "C" {

cublasStatus_t cublasSgetrfBatched(cublasHandle_t handle, int n, float* const matrices[],
                                   int leading, int* pivots, int* singular, int count) {
  return call(__func__,
              [&] { factorize_all(handle, n, matrices, leading, pivots, singular, count); });
}

cublasStatus_t cublasDgetrfBatched(cublasHandle_t handle, int n, double* const matrices[],
                                   int leading, int* pivots, int* singular, int count) {
  return call(__func__,
              [&] { factorize_all(handle, n, matrices, leading, pivots, singular, count); });
}

}  // extern "C"
}  // namespace gridlock::cublas
