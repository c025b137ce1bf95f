// A barrier for all threads of a grid.
//
//   __device__ gridlock::grid_barrier::state barrier_state;
//
//   __global__ void iterate(...) {
//     gridlock::grid_barrier barrier(barrier_state);
//     do {
//       ...
//     } while (barrier.sync_reduce(change, maximum) > tolerance);
//   }
//
// Called by: every thread of the grid, making the same calls in the same order, where it could
//            call __syncthreads(). Grids and blocks may have any shape.
// Orders:    all that any thread did before it arrived, before all that any thread does after its
//            wait. The scope is the GPU: not the host, and not other GPUs.
// Hangs:     if the blocks are not all resident (start the kernel with launch_resident), or a
//            block leaves out a call.
#pragma once

#include "detail/block_reduce.cuh"
#include "detail/spin.cuh"
#include "launch_resident.cuh"

namespace gridlock {

// Arrivals and polls queue up at a word, so large grids use a matrix of counters. A block adds to
// each counter of its row and polls each counter of its column.
class grid_barrier {
  using u32 = detail::u32;

  struct layout {
    u32 first, rows, columns;
    u32 pause_cycles;  // before the first poll, which would only delay the arrivals
  };

  // The best of a sweep on Hopper. Layouts share no counter, so all of one are in the same phase.
  __device__ static layout choose_layout() {
    if (detail::grid_size() <= 192 || detail::block_size() < 4) return {0, 1, 1, 200};
    if (detail::grid_size() <= 448) return {1, 1, 2, 200};
    if (detail::grid_size() <= 896) return {3, 2, 4, 500};
    return {11, 4, 4, 560};
  }
  static constexpr u32 kCounters = 11 + 4 * 4;
  static constexpr u32 kCounterStride = 1024;  // words; spreads over L2 wherever the state lies
  static constexpr u32 kPhase = 1u << 16;      // what a row's arrivals add up to
  static constexpr u32 kValueBytes = 16;

 public:
  // Lives in global memory and starts as zero bytes. It needs no reset, even between launches of
  // different sizes, unless a launch failed. It serves one launch at a time.
  class state {
    friend grid_barrier;
    alignas(128) u32 counters_[kCounters][kCounterStride];
    unsigned char block_values_[2][max_resident_blocks * kValueBytes];
  };

  // Each thread makes one in a launch, and passes it on by reference.
  __device__ explicit grid_barrier(state& storage) : state_(storage) {
    const u32 blocks = detail::grid_size(), block = detail::block_rank();
    if (blocks > max_resident_blocks) __trap();
    if (blocks == 1) return;
    // Worked out once, as each instruction of a sync is on the whole grid's critical path.
    const layout chosen = choose_layout();
    const auto counter = [&](u32 row, u32 column) {
      return storage.counters_[chosen.first + row * chosen.columns + column];
    };
    const u32 row = block % chosen.rows, column = block / chosen.rows % chosen.columns;
    const u32 others_in_row = (blocks - 1 - row) / chosen.rows, rank = detail::thread_rank();
    term_ = block == row ? kPhase - others_in_row : 1;
    pause_cycles_ = chosen.pause_cycles;
    if (rank < chosen.columns) adds_to_ = counter(row, rank);
    if (rank >= detail::kWarpSize) return;
    polls_ = counter(rank % chosen.rows, column);
    // This block's row can't finish its phase before this block arrives.
    target_ = detail::load_relaxed(counter(row, column)) / kPhase * kPhase;
  }
  grid_barrier(const grid_barrier&) = delete;
  grid_barrier& operator=(const grid_barrier&) = delete;

  __device__ void sync() {
    arrive();
    wait_after(pause_cycles_);
  }

  // The two halves of sync(), which alternate. Work between them overlaps the wait; this phase
  // doesn't order it.
  __device__ void arrive() {
    __syncthreads();
    target_ += kPhase;
    // A counter may reach its target early, through an arrival for the next phase. That arrival's
    // block has passed this phase, so its release stands for every block's.
    if (adds_to_) detail::add_release(adds_to_, term_);
  }

  __device__ void wait() { wait_after(0); }

  // sync() that also gives every thread the values of all threads, combined in order of block and
  // thread by an associative `op`. For one shape of launch the grouping is fixed, so all threads
  // and all runs get the same bits. T is trivially copyable and at most 16 bytes.
  template <class T, class Op>
  __device__ T sync_reduce(T value, Op op) {
    static_assert(sizeof(T) <= kValueBytes, "sync_reduce takes values of at most 16 bytes");
    const u32 blocks = detail::grid_size(), threads = detail::block_size();
    // Two buffers: a fast block writes its next value while slow ones still read these.
    T* const of_block = reinterpret_cast<T*>(state_.block_values_[odd_reduction_]);
    odd_reduction_ = !odd_reduction_;
    value = detail::block_reduce(value, threads, op);
    if (detail::thread_rank() == 0) of_block[detail::block_rank()] = value;
    sync();

    const u32 share = (blocks + threads - 1) / threads, first = detail::thread_rank() * share;
    if (first < blocks) value = of_block[first];
    for (u32 block = first + 1; block < min(first + share, blocks); ++block) {
      value = op(value, of_block[block]);
    }
    return detail::block_reduce(value, (blocks + share - 1) / share, op);
  }

 private:
  __device__ void wait_after(u32 pause_cycles) {
    if (polls_) {
      if (pause_cycles != 0) detail::pause(pause_cycles);
      // The whole first warp polls, and leaves together: divergence would cost more than the loads.
      for (detail::spin polls; __any_sync(__activemask(), !detail::has_reached(polls_, target_));) {
        polls.again();
      }
      detail::acquire(polls_);
    }
    __syncthreads();
  }

  state& state_;
  u32* adds_to_ = nullptr;
  const u32* polls_ = nullptr;
  u32 term_ = 0, pause_cycles_ = 0;
  u32 target_ = 0;  // known to the threads that poll
  bool odd_reduction_ = false;
};

}  // namespace gridlock
