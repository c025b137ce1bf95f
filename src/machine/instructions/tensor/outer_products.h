// The inner loop of wgmma, on the widest vectors that the CPU has. It works on the accumulators
// where they lie, in the lanes of a warp.
#pragma once

#include "base/vectorized.h"
#include "machine/isa_names.h"

namespace gridlock::machine {

// A warp's 16 rows of A, times B.
struct OuterProducts {
  // For each k, two planes of floats: a lane has the element of row lane / 4, and of 8 rows below.
  const Plane* a;
  // For each 8 columns and each k, 8 floats: the even columns, and then the odd ones.
  const float* b;
  u32 k;
  u32 columns;
  Plane* const* sums;  // floats, in the order of the instruction's registers
  bool accumulates;
};

struct ProductKernels {
  void (*multiply_add)(const OuterProducts&);
  // Gives the floats of each lane's low f16, and in the next plane those of its high one.
  void (*widen_halves)(const Plane& pairs, Plane* floats);
};
ProductKernels product_kernels_for(VectorLevel level);
extern const ProductKernels kProductKernels;  // for the best level

}  // namespace gridlock::machine
