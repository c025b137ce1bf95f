// Tells the last block to finish that it is the last, so that it can combine all blocks' results.
//
//   __device__ gridlock::last_block finish;
//
//   partial_sums[blockIdx.x] = ...;
//   if (finish.arrive()) { ... read all of partial_sums ... }
//
// Called by: every thread of the grid, once in a launch, where it could call __syncthreads(). The
//            grid may have any shape, and fewer than 2^32 blocks; they need not be resident.
// Orders:    all that any thread did before it called, before all that the last block does
//            afterwards. The scope is the GPU. The other blocks learn nothing.
// Hangs:     never; no block waits for another.
#pragma once

#include "detail/threads.cuh"

namespace gridlock {

namespace detail {

// Called by the whole block. True in the block that comes after the `others`.
__device__ inline bool arrives_last(u32* arrivals, u32 others) {
  __syncthreads();
  const bool last = thread_rank() == 0 && increment_acq_rel(arrivals, others) == others;
  return __syncthreads_or(last);
}

}  // namespace detail

// Lives in global memory and starts as zero bytes. It needs no reset, unless a launch failed. It
// serves one launch at a time.
class last_block {
 public:
  // True in every thread of one block.
  [[nodiscard]] __device__ bool arrive() {
    return detail::arrives_last(&arrivals_, detail::grid_size() - 1);
  }

 private:
  detail::u32 arrivals_;
};

}  // namespace gridlock
