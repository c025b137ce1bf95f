// propagate_up for a tree as it is given. The contract is in propagate_up.cuh.
//
// A thread climbs from each leaf. Scattered atomics and stores take most of the time, so a leaf
// that is a left child meets nobody: its sibling reads its value. Other siblings meet, in shared
// memory if that saves them a fence.
#pragma once

#include "../detail/meetings.cuh"
#include "binary_tree.cuh"

namespace gridlock {

// Where the children of one inner node meet. A pass needs leaves - 1 of them in global memory, as
// zero bytes, and leaves them so.
struct tree_scratch {
  detail::u64 note;
};

namespace detail {

template <class T, class Op>
class linked_pass {
 public:
  static constexpr u32 kThreads = 128;

  linked_pass(binary_tree tree, T* values, tree_scratch* scratch, Op op)
      : tree_(tree), values_(values), scratch_(scratch), op_(op) {}

  __device__ void run() {
    const u32 leaf = first_leaf() + blockIdx.x * kThreads + threadIdx.x;
    climber me{leaf, binary_tree::no_parent, T{}};
    if (leaf - first_leaf() < tree_.leaves) me = {leaf, tree_.parent[leaf], values_[leaf]};

    if constexpr (kCarriesValue) {
      ascend(me, [&](u64 note) {
        const u64 found = exchange_relaxed(&scratch_[me.parent].note, note);
        if (found != 0) store_relaxed(&scratch_[me.parent].note, 0);
        return found;
      });
    } else {
      __shared__ block_meetings<2 * kThreads> meetings;
      meetings.clear();
      __syncthreads();
      u32 place = 0;
      const bool left_a_note = ascend(me, [&](u64 note) { return meetings.meet(note, place); });
      __syncthreads();
      if (!left_a_note || meetings.taken(place)) return;
      ascend(me, [&](u64 note) { return meet_in_grid(&scratch_[me.parent].note, note); });
    }
  }

 private:
  // A finished node.
  struct climber {
    u32 node, parent;
    T value;
  };

  // A small value rides in the note, so nothing needs ordering. Otherwise the note names the child.
  static constexpr bool kCarriesValue = sizeof(T) <= sizeof(u32);

  __device__ static u64 note_of(const climber& child) {
    return make_note(child.parent, kCarriesValue ? words<T>::of(child.value).word[0] : child.node);
  }

  __device__ T value_in(u64 note) const {
    if constexpr (kCarriesValue) {
      return words<T>{{static_cast<u32>(note)}}.value();
    } else {
      return values_[static_cast<u32>(note)];
    }
  }

  __device__ u32 first_leaf() const { return tree_.leaves - 1; }

  // Climbs while meet(note) returns the sibling's. True if it stopped because its own was left.
  template <class Meet>
  __device__ bool ascend(climber& me, Meet meet) {
    while (me.parent != binary_tree::no_parent) {
      const u32 left = tree_.left[me.parent];
      const bool left_is_leaf = left >= first_leaf(), from_left = left == me.node;
      if (left_is_leaf && from_left) return false;
      const u32 grandparent = load_early(&tree_.parent[me.parent]);
      T sibling;
      if (left_is_leaf) {
        sibling = values_[left];
      } else if (const u64 note = meet(note_of(me))) {
        sibling = value_in(note);
      } else {
        return true;
      }
      const T value = op_(from_left ? me.value : sibling, from_left ? sibling : me.value);
      values_[me.parent] = value;
      me = {me.parent, grandparent, value};
    }
    return false;
  }

  binary_tree tree_;
  T* values_;
  tree_scratch* scratch_;
  Op op_;
};

template <class Pass>
__global__ __launch_bounds__(Pass::kThreads) void propagate_up_linked(Pass pass) {
  pass.run();
}

}  // namespace detail

// The tree's arrays are in global memory, and are not checked. `values` has one for each node.
template <class T, class Op>
[[nodiscard]] cudaError_t propagate_up(const binary_tree& tree, T* values, tree_scratch* scratch,
                                       Op op, cudaStream_t stream = nullptr) {
  if (tree.leaves == 0 || tree.leaves > binary_tree::max_leaves) return cudaErrorInvalidValue;
  if (tree.leaves == 1) return cudaSuccess;
  if (!tree.parent || !tree.left || !values || !scratch) return cudaErrorInvalidValue;
  using pass_type = detail::linked_pass<T, Op>;
  pass_type pass(tree, values, scratch, op);
  void* arguments[] = {&pass};
  const unsigned blocks = (tree.leaves - 1) / pass_type::kThreads + 1;
  return cudaLaunchKernel(detail::propagate_up_linked<pass_type>, blocks, pass_type::kThreads,
                          arguments, 0, stream);
}

}  // namespace gridlock
