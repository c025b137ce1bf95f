// Lets blocks through one at a time, in a given order. Split-K and stream-K products use one for
// each tile, so that its sum has the same bits in every run.
//
//   __device__ gridlock::start_order order;
//   __device__ gridlock::turnstile gates[kTiles];
//
//   const unsigned rank = order.take_rank(), tile = rank % kTiles, slice = rank / kTiles;
//   const float sum = multiply(tile, slice);
//   gates[tile].in_turn(slice, kSlices, [&] { out[tile][threadIdx.x] += sum; });
//
// Called by: every thread of a block, with the same turn, where it could call __syncthreads(). In
//            a launch each turn of a turnstile is taken once, or none is. A block may take several,
//            of one turnstile or of many. A turn that is not below `turns` traps.
// Orders:    all that a block did up to the end of its section, before the sections of the later
//            turns. The scope is the GPU.
// Hangs:     if a turn is left out, or a block comes to a later turn before its own earlier one.
//            The grid may have any size if turns rise with the ranks that start_order gives.
#pragma once

#include "detail/spin.cuh"
#include "start_order.cuh"

namespace gridlock {

// Lives in global memory and starts as zero bytes. It needs no reset, unless a launch failed. It
// serves one launch at a time.
class turnstile {
 public:
  // Runs section() in all threads of the block at once, after the turns from 0 to turn - 1. The
  // section may use __syncthreads().
  template <class Section>
  __device__ void in_turn(unsigned turn, unsigned turns, Section&& section) {
    if (turn >= turns) __trap();
    const bool leads = detail::thread_rank() == 0;
    if (leads && turn != 0) {
      detail::wait_in_line(&serving_, turn);
      detail::acquire(&serving_);
    }
    __syncthreads();
    section();
    __syncthreads();
    if (leads) detail::store_release(&serving_, turn + 1 == turns ? 0 : turn + 1);
  }

 private:
  detail::u32 serving_;
};

}  // namespace gridlock
