// Scenarios for propagate_up. A round is a pass, then a kernel that checks every inner node against
// its children and changes every leaf.
#pragma once

#include <gridlock/propagate_up.cuh>

#include "../trees.h"
#include "scenario.cuh"

// The map x -> scale * x + shift. Composition is associative but not commutative, and an odd scale
// loses no bits.
template <class Word>
struct Affine {
  Word scale, shift;
};
using SmallValue = Affine<unsigned short>;  // rides in an atomic word
using LargeValue = Affine<unsigned>;        // does not

struct Compose {
  template <class Word>
  __device__ Affine<Word> operator()(Affine<Word> f, Affine<Word> g) const {
    return {static_cast<Word>(1u * f.scale * g.scale),
            static_cast<Word>(1u * f.scale * g.shift + f.shift)};
  }
};

// Nodes from `first` to `end` are inner. Without links, they are a heap's.
template <class Word>
__global__ void check_and_change(Affine<Word>* values, unsigned first, unsigned end,
                                 const unsigned* left, const unsigned* right, bool checks) {
  const unsigned node = first + blockIdx.x * blockDim.x + threadIdx.x;
  if (node >= end) return;
  const unsigned children[] = {left ? left[node] : 2 * node, left ? right[node] : 2 * node + 1};
  const Affine<Word> want = Compose{}(values[children[0]], values[children[1]]);
  if (checks) expect(values[node].scale == want.scale && values[node].shift == want.shift);
  for (const unsigned child : children) {
    if (child < end) continue;
    const unsigned bits = scramble(child, values[child].shift + values[child].scale);
    values[child] = {static_cast<Word>(bits >> 16 | 1), static_cast<Word>(bits)};
  }
}

template <class T>
struct TreeValues {
  TreeValues(unsigned first, unsigned leaves, const unsigned* left, const unsigned* right)
      : first(first), leaves(leaves), left(left), right(right), values(first + 2 * leaves - 1) {
    enqueue_check(nullptr, false);
  }

  void enqueue_check(cudaStream_t stream, bool checks = true) {
    check_and_change<<<leaves / 256 + 1, 256, 0, stream>>>(values.data(), first, first + leaves - 1,
                                                           left, right, checks);
    check(cudaGetLastError());
  }

  unsigned first, leaves;
  const unsigned *left, *right;
  DeviceArray<T> values;
};

template <class T, bool kPlanned>
struct LinkedSubject {
  LinkedSubject(const Settings&, const HostTree& host)
      : parent(host.parent),
        left(host.left),
        right(host.right),
        scratch(host.leaves - 1),
        tree(0, host.leaves, left.data(), right.data()) {
    if constexpr (kPlanned) check(plan.build(host.view()));
  }

  void enqueue_round(cudaStream_t stream) {
    if constexpr (kPlanned) {
      check(gridlock::propagate_up(plan, tree.values.data(), Compose{}, stream));
    } else {
      check(gridlock::propagate_up(gridlock::binary_tree{tree.leaves, parent.data(), left.data()},
                                   tree.values.data(), scratch.data(), Compose{}, stream));
    }
    tree.enqueue_check(stream);
  }

  DeviceArray<unsigned> parent, left, right;
  DeviceArray<gridlock::tree_scratch> scratch;
  gridlock::tree_plan<T> plan;
  TreeValues<T> tree;
};

template <class T, bool kPlanned, TreeShape kShape>
void stress_tree(const Settings& settings) {
  run_launches<LinkedSubject<T, kPlanned>>(settings, make_tree(kShape, settings.leaves));
}

template <class T>
struct HeapSubject {
  explicit HeapSubject(const Settings& settings) : tree(1, settings.leaves, nullptr, nullptr) {}

  void enqueue_round(cudaStream_t stream) {
    check(gridlock::propagate_up(gridlock::heap_tree{tree.leaves}, tree.values.data(),
                                 finish.data(), Compose{}, stream));
    tree.enqueue_check(stream);
  }

  DeviceArray<gridlock::last_block> finish;
  TreeValues<T> tree;
};

// With blocks of one warp, 2^15 leaves give the last block several tiles. Otherwise it takes 2^23.
struct DeepHeapSubject : HeapSubject<LargeValue> {
  using HeapSubject::HeapSubject;

  void enqueue_round(cudaStream_t stream) {
    using Pass = gridlock::detail::heap_pass<LargeValue, Compose, 32>;
    const Pass pass({tree.leaves}, tree.values.data(), finish.data(), {});
    gridlock::detail::propagate_up_heap<<<pass.blocks(), Pass::kThreads, 0, stream>>>(pass);
    tree.enqueue_check(stream);
  }
};
