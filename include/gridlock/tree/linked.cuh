// propagate_up for a tree as it is given. The contract is in propagate_up.cuh.
//
// A thread climbs from each leaf. Of two siblings, the first to reach the parent leaves a note and
// stops; the second takes the note and climbs on. A block first lets its own leaves meet in shared
// memory, and only the notes that nobody took there go on to global memory.
#pragma once

#include "../detail/threads.cuh"
#include "binary_tree.cuh"

namespace gridlock {

// Where the children of one inner node meet. A pass needs leaves - 1 of them in global memory, as
// zero bytes, and leaves them so.
struct tree_scratch {
  detail::u64 note;
};

namespace detail {

// What a child tells its sibling, in one atomic word that is never zero.
struct note {
  static constexpr u64 kTaken = ~u64{0};

  __device__ static note from(u64 word) {
    const u32 key = static_cast<u32>(word >> 32);
    return {key / 2 - 1, key % 2 != 0, static_cast<u32>(word)};
  }
  __device__ u64 word() const { return u64{(parent + 1) * 2 + from_left} << 32 | payload; }

  u32 parent;
  bool from_left;
  u32 payload;
};

template <class T, class Op>
class linked_pass {
 public:
  static constexpr u32 kThreads = 128;
  static constexpr u32 kBlockLeaves = 256;

  linked_pass(binary_tree tree, T* values, tree_scratch* scratch, Op op)
      : tree_(tree), values_(values), scratch_(scratch), op_(op) {}

  __device__ void run() {
    __shared__ block_state block;
    for (u32 i = threadIdx.x; i < kTableSize; i += kThreads) block.table[i] = 0;
    if (threadIdx.x == 0) block.queued = 0;
    __syncthreads();
    climb_in_block(block);
    climb_in_grid(block.table);
  }

 private:
  // A block's leaves reach no more parents than there are leaves, so the table stays half empty.
  static constexpr u32 kTableSize = 2 * kBlockLeaves;

  // A finished node.
  struct climber {
    u32 node, parent, payload;
  };

  struct block_state {
    u64 table[kTableSize];        // of notes, hashed by parent
    climber queue[kBlockLeaves];  // inner nodes, as they finish
    u32 queued;
  };

  // A small value rides in the note, so nothing needs ordering. Otherwise the note names the
  // child, whose value is ordered by a barrier or by the meeting itself.
  static constexpr bool kCarriesValue = sizeof(T) <= sizeof(u32);

  __device__ static u32 payload(u32 node, const T& value) {
    if constexpr (kCarriesValue) node = words<T>::of(value).word[0];
    return node;
  }

  __device__ T value_of(u32 payload) const {
    if constexpr (kCarriesValue) {
      return words<T>{{payload}}.value();
    } else {
      return values_[payload];
    }
  }

  // Writes the parent's value, and returns its payload.
  __device__ u32 combine(const note& mine, u64 siblings) {
    const u32 other = note::from(siblings).payload;
    const T value = op_(value_of(mine.from_left ? mine.payload : other),
                        value_of(mine.from_left ? other : mine.payload));
    values_[mine.parent] = value;
    return payload(mine.parent, value);
  }

  // Returns the sibling's note, or 0 after leaving this one.
  __device__ static u64 meet_in_block(u64* table, const note& mine) {
    // Probing by half the table steps over the runs that consecutive numbers fill.
    for (u32 i = mine.parent;; i += kTableSize / 2 + 1) {
      u64* const entry = &table[i % kTableSize];
      const u64 found = block_claim_relaxed(entry, mine.word());
      if (found == 0) return 0;
      if (note::from(found).parent == mine.parent) {
        block_store_relaxed(entry, note::kTaken);
        return found;
      }
    }
  }

  __device__ u64 meet_in_grid(const note& mine) {
    u64* const entry = &scratch_[mine.parent].note;
    const u64 found =
        kCarriesValue ? exchange_relaxed(entry, mine.word()) : exchange_acq_rel(entry, mine.word());
    if (found != 0) store_relaxed(entry, 0);
    return found;
  }

  // In rounds of one step a thread. Most climbs are short, and the queue keeps the warps full.
  __device__ void climb_in_block(block_state& block) {
    const u32 first = blockIdx.x * kBlockLeaves, leaves = min(kBlockLeaves, tree_.leaves - first);
    const auto from_leaf = [&](u32 i) {
      const u32 node = tree_.leaves - 1 + first + i;
      return climber{node, tree_.parent[node], payload(node, values_[node])};
    };
    for (u32 head = 0, tail = leaves; head < tail;) {
      const u32 i = head + threadIdx.x;
      const bool queued =
          i < tail && step_in_block(block, i < leaves ? from_leaf(i) : block.queue[i - leaves]);
      head = min(head + kThreads, tail);
      tail += __syncthreads_count(queued);
    }
  }

  // Returns whether it queued the parent.
  __device__ bool step_in_block(block_state& block, const climber child) {
    const u32 grandparent = load_early(&tree_.parent[child.parent]);
    const note mine{child.parent, tree_.left[child.parent] == child.node, child.payload};
    const u64 siblings = meet_in_block(block.table, mine);
    if (siblings == 0) return false;
    const climber parent{child.parent, grandparent, combine(mine, siblings)};
    if (grandparent == binary_tree::no_parent) return false;
    block.queue[atomicAdd_block(&block.queued, 1)] = parent;
    return true;
  }

  // A lane whose climb stops starts its next at once, while the others go on.
  __device__ void climb_in_grid(const u64* table) {
    u32 i = threadIdx.x, child = 0;
    note mine{binary_tree::no_parent, false, 0};
    for (;;) {
      const bool starts = mine.parent == binary_tree::no_parent;
      if (starts) {
        while (i < kTableSize && (table[i] == 0 || table[i] == note::kTaken)) i += kThreads;
        if (i >= kTableSize) return;
        mine = note::from(table[i]);
        i += kThreads;
      }
      // Three trips to L2 at once: only the second to arrive needs to know its side.
      const u32 grandparent = load_early(&tree_.parent[mine.parent]);
      const u32 left = load_early(&tree_.left[mine.parent]);
      const u64 siblings = meet_in_grid(mine);
      if (!starts) mine.from_left = left == child;
      child = mine.parent;
      if (siblings != 0) mine.payload = combine(mine, siblings);
      mine.parent = siblings != 0 ? grandparent : binary_tree::no_parent;
    }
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
  const unsigned blocks = (tree.leaves - 1) / pass_type::kBlockLeaves + 1;
  return cudaLaunchKernel(detail::propagate_up_linked<pass_type>, blocks, pass_type::kThreads,
                          arguments, 0, stream);
}

}  // namespace gridlock
