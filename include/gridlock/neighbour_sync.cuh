// Synchronization of a block with the blocks next to it, which is all that a stencil needs.
// neighbour_sync orders memory, as a barrier does. neighbour_exchange passes one small value each
// way and orders nothing, so it needs no fence and is several times faster.
#pragma once

#include "detail/spin.cuh"
#include "detail/threads.cuh"
#include "launch_resident.cuh"

namespace gridlock {

// Whether the blocks on opposite faces of the grid are neighbours.
enum class edges { open, periodic };

//   __device__ gridlock::neighbour_sync::state sync_state;
//
//   gridlock::neighbour_sync neighbours(sync_state);
//   for (int step = 0; step < steps; ++step) {
//     update(cells[step % 2], cells[1 - step % 2]);
//     neighbours.sync();
//   }
//
// A block's neighbours are those whose blockIdx differs by at most 1 in each dimension: up to 2, 8
// or 26 in a grid of 1, 2 or 3 dimensions. A block needs that many threads, or the kernel traps.
//
// Called by: every thread of the grid, making the same calls in the same order, where it could
//            call __syncthreads().
// Orders:    all that a block and its neighbours did before they arrived, before all that the
//            block does after its wait. The scope is the GPU.
// Hangs:     if the blocks are not all resident (start the kernel with launch_resident), or a
//            block leaves out a call.
class neighbour_sync {
  using u32 = detail::u32;

  // Two neighbours share a link, with a count of arrivals for each. Links keep their own counts
  // because launches of different shapes use different ones. A block owns those that lead forward.
  struct link {
    u32 arrivals[2];
  };
  static constexpr u32 kLinksOwned = 16;  // 13, padded to a cache line

 public:
  // Lives in global memory and starts as zero bytes. It needs no reset, even between launches of
  // different shapes, unless a launch failed. It serves one launch at a time.
  class state {
    friend neighbour_sync;
    alignas(128) link links_[max_resident_blocks][kLinksOwned];
  };

  // Each thread makes one in a launch, and passes it on by reference.
  __device__ explicit neighbour_sync(state& storage, edges kind = edges::open) {
    const u32 directions = gridDim.z > 1 ? 26 : gridDim.y > 1 ? 8 : 2;
    if (detail::block_size() < directions || detail::grid_size() > max_resident_blocks) __trap();
    const u32 rank = detail::thread_rank();
    if (rank >= directions) return;

    // Threads 2i and 2i + 1 look forward and backward along offset i. Written in base 3, the
    // numbers 14 to 26 are the 13 forward offsets plus (1, 1, 1); those in fewer dimensions first.
    const u32 offset = rank / 2, backward = rank % 2;
    const u32 digits = backward ? 12 - offset : 14 + offset;
    const u32 x = step(blockIdx.x, digits % 3, gridDim.x, kind);
    const u32 y = step(blockIdx.y, digits / 3 % 3, gridDim.y, kind);
    const u32 z = step(blockIdx.z, digits / 9, gridDim.z, kind);
    if (x >= gridDim.x || y >= gridDim.y || z >= gridDim.z) return;

    const u32 owner = backward ? x + gridDim.x * (y + gridDim.y * z) : detail::block_rank();
    u32* const arrivals = storage.links_[owner][offset].arrivals;
    mine_ = &arrivals[backward];
    theirs_ = &arrivals[1 - backward];
    count_ = detail::load_relaxed(mine_);
  }
  neighbour_sync(const neighbour_sync&) = delete;
  neighbour_sync& operator=(const neighbour_sync&) = delete;

  __device__ void sync() {
    arrive();
    wait();
  }

  // The two halves of sync(), which alternate. Work between them overlaps the wait; this phase
  // doesn't order it.
  __device__ void arrive() {
    __syncthreads();
    if (mine_) detail::store_release(mine_, ++count_);
  }

  __device__ void wait() {
    if (theirs_) {
      detail::poll_until(theirs_, count_);
      detail::acquire(theirs_);
    }
    __syncthreads();
  }

 private:
  // Moves by digit - 1. Past an open edge the result is `size` or more.
  __device__ static u32 step(u32 index, u32 digit, u32 size, edges kind) {
    return kind == edges::periodic ? (index + size + digit - 1) % size : index + digit - 1;
  }

  u32* mine_ = nullptr;
  const u32* theirs_ = nullptr;
  u32 count_ = 0;
};

//   __device__ gridlock::neighbour_exchange<float>::state halo_state;
//
//   gridlock::neighbour_exchange<float> halo(halo_state);
//   for (int step = 0; step < steps; ++step) {
//     halo.send(threadIdx.x == 0 ? leftmost : rightmost);
//     ...  // update the inner cells
//     const float outside = halo.receive(boundary);
//   }
//
// The blocks stand in a line, in order of rank. The last thread of each trades values with the
// first thread of the next. A block needs two threads, or the kernel traps. T is trivially
// copyable; every 4 bytes of it travel in one atomic word, together with the number of the step.
//
// Called by: the first and last thread of every block, send() and receive() in turn, equally
//            often. Other threads may call too: they send nothing.
// Orders:    nothing. Only the value arrives, so don't send a pointer to data just written.
// Hangs:     if the blocks are not all resident (start the kernel with launch_resident), or a
//            thread leaves out a call.
template <class T>
class neighbour_exchange {
  using u32 = detail::u32;
  using u64 = detail::u64;
  using words = detail::words<T>;

  // For even and odd steps: a sender is at most one step ahead, as it must receive in between.
  struct alignas(32) mailbox {
    u64 tagged[2][words::kCount];
  };

 public:
  // Lives in global memory and starts as zero bytes. It needs no reset, even between launches of
  // different sizes, unless a launch failed. It serves one launch at a time.
  class state {
    friend neighbour_exchange;
    mailbox links_[max_resident_blocks][2];  // from a block to the next, and back
  };

  // Each thread makes one in a launch, and passes it on by reference.
  __device__ explicit neighbour_exchange(state& storage, edges kind = edges::open) {
    const u32 blocks = detail::grid_size(), block = detail::block_rank();
    if (detail::block_size() < 2 || blocks > max_resident_blocks) __trap();
    const bool first = detail::thread_rank() == 0;
    if (!first && detail::thread_rank() != detail::block_size() - 1) return;
    if (kind == edges::open && block == (first ? 0 : blocks - 1)) return;

    mailbox* const link = storage.links_[first ? (block + blocks - 1) % blocks : block];
    out_ = &link[first];
    in_ = &link[!first];
    // Go on from the last step of the launch before.
    const u32 even = step_of(detail::load_relaxed(out_->tagged[0]));
    const u32 odd = step_of(detail::load_relaxed(out_->tagged[1]));
    step_ = odd == even + 1 ? odd : even;
  }
  neighbour_exchange(const neighbour_exchange&) = delete;
  neighbour_exchange& operator=(const neighbour_exchange&) = delete;

  __device__ void send(T value) {
    if (!out_) return;
    ++step_;
    const words pieces = words::of(value);
    for (u32 i = 0; i < words::kCount; ++i) {
      detail::store_relaxed(&out_->tagged[step_ % 2][i], u64{step_} << 32 | pieces.word[i]);
    }
  }

  // Waits for the value that the partner sent in this step. A thread that has none, inside its
  // block or at an open edge, gets `otherwise` at once.
  __device__ T receive(T otherwise) {
    if (!in_) return otherwise;
    const u64* const tagged = in_->tagged[step_ % 2];
    for (detail::spin polls;; polls.again()) {
      words pieces;
      bool whole = true;
      for (u32 i = 0; i < words::kCount; ++i) {
        const u64 word = detail::load_relaxed(&tagged[i]);
        pieces.word[i] = static_cast<u32>(word);
        whole &= step_of(word) == step_;
      }
      if (whole) return pieces.value();
    }
  }

 private:
  __device__ static u32 step_of(u64 word) { return static_cast<u32>(word >> 32); }

  mailbox* out_ = nullptr;
  const mailbox* in_ = nullptr;
  u32 step_ = 0;
};

}  // namespace gridlock
