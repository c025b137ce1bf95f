// The bottom-up pass over a binary tree, in one launch: from the values of the leaves, it sets
//
//   values[node] = op(values[left child], values[right child])
//
// for every inner node. `op` is a device functor; it need not be commutative. The values are in
// global memory, of a type that is trivially copyable and default constructible. For a pass inside
// the program's own kernel, see climb.cuh.
//
// Called by: the host. It returns the launch's error, or cudaErrorInvalidValue.
// Orders:    as any launch on its stream.
// Hangs:     never on a tree; no block waits for another.
#pragma once

#include "tree/heap.cuh"     // children at 2n and 2n + 1
#include "tree/linked.cuh"   // any shape, as given
#include "tree/planned.cuh"  // any shape, with a plan made beforehand
