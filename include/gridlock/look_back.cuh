// Gives a block the combined values of all blocks before it, in one pass: the step between the
// blocks of a scan, a compaction or an allocation. It is Merrill and Garland's decoupled look-back.
//
//   __device__ gridlock::look_back<int>::state scan_state;
//
//   gridlock::look_back<int> blocks(scan_state);
//   const int* tile = items + blocks.rank() * kTileItems;  // not blockIdx
//   const int total = ...;                                 // of the tile, in the first thread
//   const int before = blocks.exclusive_scan(total, 0, [](int a, int b) { return a + b; });
//
// T is trivially copyable and default constructible. Every 4 bytes of it travel in one atomic word,
// together with a tag, so there is no fence. A grid of more than kMaxBlocks blocks traps.
//
// Called by: every thread of the grid, where it could call __syncthreads(): the constructor and
//            exclusive_scan(), each once in a launch. Grids and blocks may have any shape.
// Orders:    nothing between blocks. Only the value arrives, so don't read what an earlier block
//            wrote, or overwrite what it read.
// Hangs:     if a block leaves out a call. The blocks need not be resident.
#pragma once

#include "detail/spin.cuh"
#include "start_order.cuh"

namespace gridlock {

template <class T, unsigned kMaxBlocks = 65536>
class look_back {
  using u32 = detail::u32;
  using u64 = detail::u64;
  using words = detail::words<T>;

  // A tag is the number of the launch, times four, plus what the value covers.
  static constexpr u32 kOwnBlock = 1, kAllUpToBlock = 2, kLaunches = 1u << 30;
  static constexpr u32 kPauseNs = 300;
  static_assert(kMaxBlocks > 0 && kMaxBlocks <= kLaunches / 2, "look_back takes 1 to 2^29 blocks");

  // Neighbours that shared a sector would slow each other by a tenth.
  struct alignas(32) slot {
    u64 tagged[words::kCount];
  };

 public:
  // Lives in global memory and starts as zero bytes. It needs no reset, even between launches of
  // different sizes, unless a launch failed. It serves one launch at a time. For each of kMaxBlocks
  // it has twice the size of T, rounded up to 32 bytes.
  class state {
    friend look_back;
    alignas(128) start_order order_;
    alignas(128) slot slots_[kMaxBlocks];
  };

  // Each thread makes one in a launch, and passes it on by reference.
  __device__ explicit look_back(state& storage)
      : slots_(storage.slots_), ticket_(storage.order_.take_ticket()) {
    if (detail::grid_size() > kMaxBlocks) __trap();
    // Launch numbers wrap. Each launch wipes an idle slot, so no tag lasts until it is right again.
    const u32 idle = ticket_.launch % kMaxBlocks;
    if (rank() == 0 && detail::thread_rank() == 0 && idle >= detail::grid_size()) {
      publish(idle, T{}, 0);
    }
  }
  look_back(const look_back&) = delete;
  look_back& operator=(const look_back&) = delete;

  // This block's place among the blocks, as start_order gives it.
  __device__ unsigned rank() const { return ticket_.rank; }

  // Gives every thread `initial` and the values of the lower ranks, combined in that order by an
  // associative `op`. A block's value is that of its first thread; `initial` is that of rank 0.
  // The grouping depends on timing, so the last bits of a sum of floats vary between runs.
  template <class Op>
  __device__ T exclusive_scan(T value, T initial, Op op) {
    T before = initial;
    if (detail::thread_rank() < detail::kWarpSize) {
      const bool leads = detail::thread_rank() == 0;
      if (rank() != 0) {
        if (leads) publish(rank(), value, kOwnBlock);
        before = combine_lower_ranks(op);
      }
      if (leads) publish(rank(), op(before, value), kAllUpToBlock);
    }
    return detail::from_first_thread(before);
  }

 private:
  __device__ void publish(u32 rank, const T& value, u32 covers) {
    const words pieces = words::of(value);
    const u64 tag = ticket_.launch * 4 + covers;
    for (u32 i = 0; i < words::kCount; ++i) {
      detail::store_relaxed(&slots_[rank].tagged[i], tag << 32 | pieces.word[i]);
    }
  }

  // Returns what the value covers. That is neither kind if it is old, or is being replaced.
  __device__ u32 read(u32 rank, T& value) const {
    words pieces;
    u32 covers = 0;
    for (u32 i = 0; i < words::kCount; ++i) {
      const u64 word = detail::load_relaxed(&slots_[rank].tagged[i]);
      const u32 of_word = static_cast<u32>(word >> 32) - ticket_.launch * 4;
      covers = i == 0 || of_word == covers ? of_word : 0;
      pieces.word[i] = static_cast<u32>(word);
    }
    value = pieces.value();
    return covers;
  }

  // Called by the first warp; its first lane gets the result. Lane i reads the slot i + 1 below
  // `end`, and the window moves down until it holds a value that covers all the rest.
  template <class Op>
  __device__ T combine_lower_ranks(Op op) const {
    const u32 lanes = detail::warp_lanes(), lane = detail::thread_rank();
    T result{};
    detail::spin polls;
    for (u32 end = rank();;) {
      T value{};
      const u32 covers = lane < end ? read(end - 1 - lane, value) : 0;
      const u32 whole = __ballot_sync(lanes, covers == kAllUpToBlock);
      const u32 needed = (whole ^ (whole - 1)) & lanes;  // up to the first of those
      if (needed & ~whole & ~__ballot_sync(lanes, covers == kOwnBlock)) {
        polls.again();
        __nanosleep(kPauseNs);
        continue;
      }
      const u32 count = __popc(needed);
      for (u32 distance = 1; distance < detail::kWarpSize; distance *= 2) {
        const T earlier = detail::shuffle_down(lanes, value, distance);
        if (lane % (2 * distance) == 0 && lane + distance < count) value = op(earlier, value);
      }
      if (lane == 0) result = end == rank() ? value : op(value, result);
      if (whole != 0) return result;
      end -= count;
    }
  }

  slot* const slots_;
  const start_order::ticket ticket_;
};

}  // namespace gridlock
