// An unrolled loop over a tile of shared memory loads many words through a few address registers.
// A row that is compiled with such loads tests each register once, before it starts, where their
// handlers would each test their own.
#pragma once

#include <vector>

#include "isa/op.h"

namespace gridlock::isa {

// Where a warp reads through one address register. The lanes of each of the CPU's vectors stay
// within a vector's length of its first lane, so a load is one permutation of the words there.
struct Cursor {
  // A row may read this much beyond the words that it uses.
  static constexpr u32 kOverreadBytes = 64;

  Plane words;   // how many each lane is beyond its vector's first
  Plane firsts;  // each vector starts with a pointer to what its first lane reads
};

struct LoadingRow {
  static constexpr u32 kMostCursors = 4;
  using Handler = void (*)(Registers&, const Cursor*);

  // The loads of one size through one cursor.
  struct Loads {
    Slot address;
    u32 size;
    u32 displacement;            // of the first one, to which the cursor points
    std::vector<s32> offsets{};  // of them all, from that one; in rising order
  };

  Handler run = nullptr;  // only for a warp whose lanes are all active
  u32 length = 0;         // in operations
  u32 vector_lanes = 0;
  std::vector<Loads> cursors;
};

}  // namespace gridlock::isa
