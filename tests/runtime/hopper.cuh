// Hopper's instructions, as the test programs use them.
#pragma once

#include <cuda.h>

#include "common.cuh"

#define PTX(...) asm volatile(__VA_ARGS__ : "memory")

using Barrier = unsigned long long;

__device__ inline unsigned at(const void* shared) { return __cvta_generic_to_shared(shared); }

__device__ inline unsigned in_block(const void* shared, unsigned rank) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(at(shared)), "r"(rank));
  return address;
}

__device__ inline void fence_proxy() { PTX("fence.proxy.async;" ::); }
__device__ inline void sync_cluster() { PTX("barrier.cluster.arrive; barrier.cluster.wait;" ::); }

__device__ inline void init(Barrier& barrier, unsigned count) {
  PTX("mbarrier.init.shared.b64 [%0], %1;" ::"r"(at(&barrier)), "r"(count));
}

__device__ inline void arrive_expecting(Barrier& barrier, unsigned bytes) {
  PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(at(&barrier)), "r"(bytes));
}

// It gives up at last, so that no test can hang a real GPU.
__device__ inline bool wait(Barrier& barrier, unsigned parity = 0) {
  int done = 0;
  for (int round = 0; done == 0 && round < 1 << 20; ++round) {
    PTX("{ .reg .pred p; mbarrier.test_wait.parity.acquire.cluster.shared::cta.b64 p, [%1], %2; "
        "selp.s32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(at(&barrier)), "r"(parity));
  }
  return done != 0;
}

__device__ inline void finish_bulk_stores() {
  PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::);
}

// The arguments of the driver's encoders.
struct Tensor {
  CUtensorMapDataType type = CU_TENSOR_MAP_DATA_TYPE_UINT32;
  std::vector<cuuint64_t> extent{32, 8};
  std::vector<cuuint64_t> strides{128};
  std::vector<cuuint32_t> box{8, 4};  // for im2col, the channels and the pixels
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
  std::vector<cuuint32_t> steps{1, 1, 1, 1, 1};
  CUtensorMapFloatOOBfill fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
  std::vector<int> lower{}, upper{};  // only for im2col
  CUtensorMapInterleave interleave = CU_TENSOR_MAP_INTERLEAVE_NONE;
  CUtensorMapL2promotion promotion = CU_TENSOR_MAP_L2_PROMOTION_NONE;

  CUresult encode(CUtensorMap* map, void* address) const {
    if (lower.empty()) {
      return cuTensorMapEncodeTiled(map, type, extent.size(), address, extent.data(),
                                    strides.data(), box.data(), steps.data(), interleave, swizzle,
                                    promotion, fill);
    }
    return cuTensorMapEncodeIm2col(map, type, extent.size(), address, extent.data(), strides.data(),
                                   lower.data(), upper.data(), box[0], box[1], steps.data(),
                                   interleave, swizzle, promotion, fill);
  }
};
