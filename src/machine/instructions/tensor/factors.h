// The factors of wgmma, from their layouts in shared memory to floats. Every type fits a float.
//
// A line is a row of A or a column of B. A factor is cut into core matrices of 8 chunks, which each
// hold 8 lines. They are listed along k first.
#pragma once

#include "machine/instructions/tensor/fragment.h"
#include "machine/port/bulk.h"

namespace gridlock::machine::arithmetic {

struct Factor {
  Element element;
  u32 lines;
  u32 depth;        // in core matrices
  bool transposed;  // a chunk holds one k of 8 lines, and not one line
  bool is_b;        // whose lines go in the order of OuterProducts::b

  u32 chunks() const { return lines * depth; }
  u32 k() const { return depth * 8 * port::kChunkBytes / bits_of(element); }
};

// Where its chunks lie.
void find_chunks(const Grid& grid, const Factor& factor, u64 descriptor, u32* addresses);

// Gives, for each 8 lines and each k, the floats of those lines.
void unpack(const Factor& factor, const port::Chunk* chunks, float* values);

}  // namespace gridlock::machine::arithmetic
