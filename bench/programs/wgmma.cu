// A product of two 1024 x 1024 matrices of halves, as Hopper's kernels make it. One thread loads
// tiles through tensor maps into four stages, and two warpgroups multiply them with wgmma.
#include <cuda.h>
#include <cuda_fp16.h>

#include <cuda/ptx>

#include "timing.cuh"

namespace ptx = cuda::ptx;

constexpr int kSide = 1024, kTile = 128, kDepth = 64, kStages = 4, kConsumers = 256;

struct Shared {
  alignas(1024) __half a[kStages][kTile * kDepth];
  alignas(1024) __half b[kStages][kTile * kDepth];
  uint64_t full[kStages];
  uint64_t empty[kStages];
};

// Rows of 128 bytes, swizzled.
__device__ uint64_t descriptor(const __half* tile) {
  return (__cvta_generic_to_shared(tile) & 0x3ffff) >> 4 | 64ULL << 32 | 1ULL << 62;
}

#define FOUR(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define SUMS SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)

__device__ void multiply(float (&d)[64], const __half* a, const __half* b) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, "
      "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, "
      "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, "
      "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "
      "%64, %65, 1, 1, 1, 0, 0;"
      : SUMS
      : "l"(descriptor(a)), "l"(descriptor(b)));
}

__device__ void wait(uint64_t* barrier, int parity) {
  while (!ptx::mbarrier_try_wait_parity(barrier, parity)) {
  }
}

// C = A times the transpose of B.
__global__ void product(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
                        float* c) {
  extern __shared__ Shared shared[];
  Shared& s = shared[0];
  if (threadIdx.x < kStages) {
    ptx::mbarrier_init(&s.full[threadIdx.x], 1);
    ptx::mbarrier_init(&s.empty[threadIdx.x], kConsumers / 128);
  }
  __syncthreads();
  const int top = blockIdx.y * kTile, left = blockIdx.x * kTile;
  for (int step = 0; threadIdx.x == kConsumers && step < kSide / kDepth; ++step) {
    const int stage = step % kStages;
    wait(&s.empty[stage], 1 - step / kStages % 2);
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared,
                                   &s.full[stage], 2 * sizeof s.a[0]);
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, s.a[stage], &a,
                              {step * kDepth, top}, &s.full[stage]);
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, s.b[stage], &b,
                              {step * kDepth, left}, &s.full[stage]);
  }
  if (threadIdx.x >= kConsumers) return;

  float d[64] = {};
  const int group = threadIdx.x / 128;
  for (int step = 0; step < kSide / kDepth; ++step) {
    const int stage = step % kStages;
    wait(&s.full[stage], step / kStages % 2);
    asm volatile("wgmma.fence.sync.aligned;" : SUMS::"memory");
    for (int k = 0; k < kDepth; k += 16)
      multiply(d, s.a[stage] + group * 64 * kDepth + k, s.b[stage] + k);
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
    if (step > 0 && threadIdx.x % 128 == 0) ptx::mbarrier_arrive(&s.empty[(step - 1) % kStages]);
  }
  asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS::"memory");
  const int row = top + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
  for (int i = 0; i < 64; i += 2) {
    const int column = left + i / 4 * 8 + threadIdx.x % 4 * 2;
    *reinterpret_cast<float2*>(&c[(row + i % 4 * 4) * kSide + column]) = {d[i], d[i + 1]};
  }
}

CUtensorMap upload(const std::vector<__half>& matrix) {
  __half* const device = allocate<__half>(matrix.size());
  cudaMemcpy(device, matrix.data(), matrix.size() * sizeof(__half), cudaMemcpyHostToDevice);
  const cuuint64_t extent[] = {kSide, kSide}, pitch[] = {kSide * sizeof(__half)};
  const cuuint32_t box[] = {kDepth, kTile}, steps[] = {1, 1};
  CUtensorMap map;
  cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, device, extent, pitch, box, steps,
                         CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                         CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return map;
}

int main() {
  std::vector<__half> a(kSide * kSide), b(a.size());
  for (size_t i = 0; i < a.size(); ++i) {
    a[i] = std::rand() % 7 - 3;
    b[i] = std::rand() % 7 - 3;
  }
  const CUtensorMap a_map = upload(a), b_map = upload(b);
  float* const c = allocate<float>(a.size());
  cudaFuncSetAttribute(product, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Shared));
  const dim3 grid(kSide / kTile, kSide / kTile);
  time_kernels([&] { product<<<grid, kConsumers + 32, sizeof(Shared)>>>(a_map, b_map, c); });
  const std::vector<float> got = download(c, a.size());
  bool right = true;
  for (size_t i = 0; i < got.size(); i += 997) {
    float sum = 0;
    for (int k = 0; k < kSide; ++k) sum += float{a[i / kSide * kSide + k]} * float{b[i % kSide * kSide + k]};
    right &= got[i] == sum;
  }
  return verdict(right);
}
