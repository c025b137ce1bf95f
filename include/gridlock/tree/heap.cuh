// propagate_up for a tree stored as a heap. The contract is in propagate_up.cuh.
//
// A block reduces a tile of one level to its root: in registers, then by shuffles, writing each
// level as it passes. The last block to finish does the same to those roots.
#pragma once

#include "../last_block.cuh"

namespace gridlock {

// The root is node 1, and node n has the children 2n and 2n + 1. The leaves are the nodes from
// `leaves` to 2 * leaves - 1; their number need not be a power of two. Node 0 is not touched.
struct heap_tree {
  static constexpr unsigned max_leaves = 1u << 30;

  unsigned leaves;
};

namespace detail {

constexpr u32 kWidestAccess = 16;

// Consecutive nodes from a multiple of their count, aligned for the widest access that fits.
template <class T, u32 kCount>
struct node_run {
  static constexpr u32 kBytes = sizeof(T) * kCount, kLowestBit = kBytes & (~kBytes + 1);
  alignas(T) alignas(kLowestBit < kWidestAccess ? kLowestBit : kWidestAccess) T node[kCount];
};

template <class T, class Op, u32 kBlockSize = 512>
class heap_pass {
 public:
  static constexpr u32 kThreads = kBlockSize;
  static constexpr u32 kRun = sizeof(T) <= 4 ? 16 : sizeof(T) <= 16 ? 4 : 2;
  static constexpr u32 kTile = kThreads * kRun;

  heap_pass(heap_tree tree, T* values, last_block* finish, Op op)
      : leaves_(tree.leaves), values_(values), finish_(finish), op_(op) {
    while (2 * bottom_ <= leaves_) bottom_ *= 2;
  }

  u32 blocks() const { return bottom_ < kTile ? 1 : bottom_ / kTile; }

  __device__ void run() {
    u32 width = bottom_;  // of a level, and also its first node
    if (width >= kTile) {
      reduce_tile<kRun>(width + blockIdx.x * kTile, kThreads);
      if (!finish_->arrive()) return;
      width /= kTile;
    }
    while (width >= kRun) width = reduce_level<kRun>(width, min(width / kRun, kThreads));
    if (width > 1) reduce_tile<1>(width, width);
  }

 private:
  // Returns the width of the level that it reached.
  template <u32 kCount>
  __device__ u32 reduce_level(u32 width, u32 threads) {
    for (u32 first = width; first < 2 * width; first += threads * kCount) {
      reduce_tile<kCount>(first, threads);
      __syncthreads();
    }
    return width / (threads * kCount);
  }

  // Each of the first `threads` threads, a power of two, starts from kCount nodes.
  template <u32 kCount>
  __device__ void reduce_tile(u32 first, u32 threads) {
    const u32 mine = first + threadIdx.x * kCount;
    T value{};
    if (threadIdx.x < threads) value = reduce_run(load<kCount>(mine), mine);
    value = reduce_lanes(value, first / kCount, threads);

    const u32 warps = threads / kWarpSize;
    if (warps < 2) return;
    T* const of_warp = shared_array<T, kThreads / kWarpSize>();
    if (lane() == 0) of_warp[threadIdx.x / kWarpSize] = value;
    __syncthreads();
    if (threadIdx.x >= kWarpSize) return;
    reduce_lanes(of_warp[threadIdx.x % warps], first / kCount / kWarpSize, warps);
  }

  template <u32 kCount>
  __device__ node_run<T, kCount> load(u32 first) {
    // The lowest full level starts with inner nodes, unless the leaves fill it.
    if (first >= bottom_) {
      for (u32 node = first; node < min(first + kCount, leaves_); ++node) {
        values_[node] = op_(values_[2 * node], values_[2 * node + 1]);
      }
    }
    return *reinterpret_cast<const node_run<T, kCount>*>(values_ + first);
  }

  template <u32 kCount>
  __device__ T reduce_run(const node_run<T, kCount>& children, u32 first) {
    if constexpr (kCount == 1) {
      return children.node[0];
    } else {
      node_run<T, kCount / 2> parents;
#pragma unroll
      for (u32 i = 0; i < kCount / 2; ++i) {
        parents.node[i] = op_(children.node[2 * i], children.node[2 * i + 1]);
      }
      *reinterpret_cast<node_run<T, kCount / 2>*>(values_ + first / 2) = parents;
      return reduce_run(parents, first / 2);
    }
  }

  // Thread t holds node first + t, for t below `threads`. Lane 0 gets its warp's root.
  __device__ T reduce_lanes(T value, u32 first, u32 threads) {
#pragma unroll
    for (u32 span = 2; span <= kWarpSize; span *= 2) {
      const T right = shuffle_down(~0u, value, span / 2);
      if (threadIdx.x % span == 0 && threadIdx.x + span <= threads) {
        value = op_(value, right);
        values_[(first + threadIdx.x) / span] = value;
      }
    }
    return value;
  }

  u32 leaves_;
  u32 bottom_ = 1;  // the width of the lowest full level
  T* values_;
  last_block* finish_;
  Op op_;
};

template <class Pass>
__global__ __launch_bounds__(Pass::kThreads) void propagate_up_heap(Pass pass) {
  pass.run();
}

}  // namespace detail

// `values` has 2 * leaves elements and is aligned to 16 bytes, as cudaMalloc's memory is.
template <class T, class Op>
[[nodiscard]] cudaError_t propagate_up(heap_tree tree, T* values, last_block* finish, Op op,
                                       cudaStream_t stream = nullptr) {
  const bool aligned = reinterpret_cast<std::uintptr_t>(values) % detail::kWidestAccess == 0;
  if (tree.leaves == 0 || tree.leaves > heap_tree::max_leaves || !values || !aligned || !finish) {
    return cudaErrorInvalidValue;
  }
  using pass_type = detail::heap_pass<T, Op>;
  pass_type pass(tree, values, finish, op);
  void* arguments[] = {&pass};
  return cudaLaunchKernel(detail::propagate_up_heap<pass_type>, pass.blocks(), pass_type::kThreads,
                          arguments, 0, stream);
}

}  // namespace gridlock
