// The bottom-up pass over a tree, in the program's own kernel and over its own nodes.
//
//   const unsigned leaf = blockIdx.x * blockDim.x + threadIdx.x;
//   if (leaf < count) leaves[leaf].box = ...;
//   gridlock::climb(leaf < count ? leaves[leaf].parent : gridlock::no_node, arrivals,
//                   [&](unsigned node) {
//                     nodes[node].box = merge(box_of(nodes[node].left), box_of(nodes[node].right));
//                     return nodes[node].parent;
//                   });
//
// Each inner node has two children. Each leaf is brought by one thread, which names the leaf's
// parent; other threads name no_node. Once both children of an inner node are finished, one thread
// calls finish(node), which returns the node's parent, or no_node at a root. It must not wait for
// another thread, as __syncthreads() does. `arrivals` has a word in global memory for each inner
// node; they start as zero, are zero again after the launch, and serve one pass at a time.
//
// Called by: every thread of a block, where it could call __syncthreads(). A block may call it
//            again with more leaves. It takes 8 KiB of shared memory, and is fastest when the
//            leaves of a block are neighbours in the tree.
// Orders:    all that the threads of a subtree's leaves did before they called, and all that
//            finish() did in the subtree, before finish() of its top node. The scope is the GPU.
//            Returning orders nothing: other threads may still be climbing.
// Hangs:     never on a tree; no block waits for another.
#pragma once

#include "detail/meetings.cuh"
#include "strided.cuh"

namespace gridlock {

inline constexpr unsigned no_node = ~0u;

template <class Finish>
__device__ void climb(unsigned parent, strided<unsigned> arrivals, Finish&& finish) {
  auto& meetings = *detail::shared_array<detail::block_meetings<detail::kLargestBlock>, 1>();
  __syncthreads();  // a call before this one may still read the notes
  meetings.clear();
  __syncthreads();
  detail::u32 place = 0;
  while (parent != no_node && meetings.meet(detail::make_note(parent, 0), place)) {
    parent = finish(parent);
  }
  __syncthreads();
  if (parent == no_node || meetings.taken(place)) return;
  while (parent != no_node && detail::meet_in_grid(&arrivals[parent], 1u)) parent = finish(parent);
}

}  // namespace gridlock
