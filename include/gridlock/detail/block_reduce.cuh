#pragma once

#include "threads.cuh"

namespace gridlock::detail {

// Called by the whole block. Gives each thread the values of the first `count` threads, combined
// in order.
template <class T, class Op>
__device__ T block_reduce(T value, u32 count, Op op) {
  const u32 rank = thread_rank();
  for (u32 distance = 1; distance < kWarpSize; distance *= 2) {
    const T other = shuffle_down(warp_lanes(), value, distance);
    if (rank % (2 * distance) == 0 && rank + distance < count) value = op(value, other);
  }
  T* const of_warp = shared_array<T, kWarpSize>();
  if (lane() == 0) of_warp[rank / kWarpSize] = value;
  __syncthreads();
  value = of_warp[0];
  for (u32 warp = 1; warp * kWarpSize < count; ++warp) value = op(value, of_warp[warp]);
  __syncthreads();
  return value;
}

}  // namespace gridlock::detail
