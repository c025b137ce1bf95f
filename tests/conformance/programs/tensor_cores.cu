// Squares a matrix through shared memory. The argument chooses a fault.
#include <mma.h>

#include <cstdio>
#include <cstdlib>

using namespace nvcuda::wmma;

enum Fault { kNone, kMissingBarrier, kStoresPadding };
constexpr int kSize = 16, kRows = 12;  // the rows beyond are padding, which nothing writes

__host__ __device__ float entry(int row, int column) { return (row * 3 + column) % 7 - 3; }

__global__ void square(float* out, Fault fault) {
  __shared__ alignas(32) half a[kSize * kSize], b[kSize * kSize];
  __shared__ alignas(32) float product[kSize * kSize];
  for (int i = threadIdx.x; i < kSize * kSize; i += blockDim.x) {
    if (i < kRows * kSize) a[i] = entry(i / kSize, i % kSize);
    b[i] = entry(i % kSize, i / kSize);
  }
  if (fault != kMissingBarrier) __syncthreads();
  if (threadIdx.x < warpSize) {
    fragment<matrix_a, kSize, kSize, kSize, half, row_major> left;
    fragment<matrix_b, kSize, kSize, kSize, half, col_major> right;
    fragment<accumulator, kSize, kSize, kSize, float> sum;
    fill_fragment(sum, 0.0F);
    load_matrix_sync(left, a, kSize);
    load_matrix_sync(right, b, kSize);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(product, sum, kSize, mem_row_major);
  }
  __syncthreads();
  const int rows = fault == kStoresPadding ? kSize : kRows;
  for (int i = threadIdx.x; i < rows * kSize; i += blockDim.x) out[i] = product[i];
}

int main(int, char** arguments) {
  float* out = nullptr;
  cudaMallocManaged(&out, kSize * kSize * sizeof(float));
  square<<<1, 64>>>(out, static_cast<Fault>(std::atoi(arguments[1])));
  cudaDeviceSynchronize();
  bool right = true;
  for (int i = 0; i < kRows * kSize; ++i) {
    float expected = 0;
    for (int k = 0; k < kSize; ++k) expected += entry(i / kSize, k) * entry(k, i % kSize);
    right &= out[i] == expected;
  }
  std::puts(right ? "ok" : "wrong");
}
