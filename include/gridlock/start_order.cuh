// Numbers the blocks of a launch in the order in which they start.
//
//   __device__ gridlock::start_order order;
//
//   const unsigned rank = order.take_rank();  // use it in place of blockIdx
//
// CUDA doesn't promise to start blocks in the order of blockIdx, so a block that waits for a lower
// blockIdx may hold the room that this other block needs. A block of a lower rank has always
// started. Waiting for one is safe in a grid of any size.
//
// Called by: every thread of the grid, once in a launch, where it could call __syncthreads(). The
//            grid may have any shape, and fewer than 2^32 blocks.
// Orders:    nothing between blocks.
// Hangs:     never; no block waits for another.
#pragma once

#include "detail/threads.cuh"

namespace gridlock {

// Lives in global memory and starts as zero bytes. It needs no reset, even between launches of
// different sizes, unless a launch failed. It serves one launch at a time.
class start_order {
 public:
  // From 0 to the number of blocks - 1, and the same in every thread of a block.
  [[nodiscard]] __device__ unsigned take_rank() { return take_ticket().rank; }

 private:
  template <class, unsigned>
  friend class look_back;

  struct ticket {
    detail::u32 rank;
    detail::u32 launch;  // how many came before this one
  };

  __device__ ticket take_ticket() {
    unsigned long long old = 0;
    if (detail::thread_rank() == 0) {
      old = atomicAdd(&next_, 1);
      const detail::u32 blocks = detail::grid_size();
      if (static_cast<detail::u32>(old) == blocks - 1) atomicAdd(&next_, (1ull << 32) - blocks);
    }
    return detail::from_first_thread(
        ticket{static_cast<detail::u32>(old), static_cast<detail::u32>(old >> 32)});
  }

  unsigned long long next_;  // a ticket, with the rank in its low half
};

}  // namespace gridlock
