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
// each counter of its row and polls each counter of its column, one lane for each.
class grid_barrier {
  using u32 = detail::u32;

  struct layout {
    u32 first, rows, columns;
    u32 pause_ns;  // before the first poll, which would only delay the arrivals
  };

  // The best of a sweep on an H100. Layouts share no counter, so all of one are in the same phase.
  __device__ static layout choose_layout() {
    if (detail::grid_size() <= 64 || detail::block_size() < 8) return {0, 1, 1, 0};
    if (detail::grid_size() <= 192) return {1, 1, 2, 64};
    if (detail::grid_size() <= 704) return {3, 4, 4, 128};
    return {19, 8, 4, 256};
  }
  static constexpr u32 kCounters = 19 + 8 * 4;
  static constexpr u32 kCounterStride = 1056;  // words; nearer counters share an L2 slice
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
  __device__ explicit grid_barrier(state& storage) : state_(storage), layout_(choose_layout()) {
    if (detail::grid_size() > max_resident_blocks) __trap();
    // This block's row can't finish its phase before this block arrives.
    const u32 row = detail::block_rank() % layout_.rows;
    if (polls()) target_ = detail::load_relaxed(counter(row, column())) / kPhase * kPhase;
  }
  grid_barrier(const grid_barrier&) = delete;
  grid_barrier& operator=(const grid_barrier&) = delete;

  __device__ void sync() {
    arrive();
    if (polls() && layout_.pause_ns != 0) __nanosleep(layout_.pause_ns);
    wait();
  }

  // The two halves of sync(), which alternate. Work between them overlaps the wait; this phase
  // doesn't order it.
  __device__ void arrive() {
    __syncthreads();
    target_ += kPhase;
    odd_phase_ = !odd_phase_;
    const u32 blocks = detail::grid_size(), block = detail::block_rank();
    if (blocks == 1 || detail::thread_rank() >= layout_.columns) return;
    const u32 row = block % layout_.rows;
    const u32 others_in_row = (blocks - 1 - row) / layout_.rows;
    // A counter may reach its target early, through an arrival for the next phase. That arrival's
    // block has passed this phase, so its release stands for every block's.
    detail::add_release(counter(row, detail::thread_rank()),
                        block == row ? kPhase - others_in_row : 1);
  }

  __device__ void wait() {
    if (polls()) {
      const u32* const word = counter(detail::thread_rank(), column());
      detail::poll_until(word, target_);
      detail::acquire(word);
    }
    __syncthreads();
  }

  // sync() that also gives every thread the values of all threads, combined in order of block and
  // thread by an associative `op`. For one shape of launch the grouping is fixed, so all threads
  // and all runs get the same bits. T is trivially copyable and at most 16 bytes.
  template <class T, class Op>
  __device__ T sync_reduce(T value, Op op) {
    static_assert(sizeof(T) <= kValueBytes, "sync_reduce takes values of at most 16 bytes");
    const u32 blocks = detail::grid_size(), threads = detail::block_size();
    // Two buffers: a fast block writes its next value while slow ones still read these.
    T* const of_block = reinterpret_cast<T*>(state_.block_values_[odd_phase_]);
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
  __device__ bool polls() const {
    return detail::grid_size() > 1 && detail::thread_rank() < layout_.rows;
  }
  __device__ u32 column() const { return detail::block_rank() / layout_.rows % layout_.columns; }
  __device__ u32* counter(u32 row, u32 column) const {
    return state_.counters_[layout_.first + row * layout_.columns + column];
  }

  state& state_;
  const layout layout_;
  u32 target_ = 0;  // known to the threads that poll
  bool odd_phase_ = false;
};

}  // namespace gridlock
