// Which bytes a copy through a tensor map moves, and how.
#pragma once

#include "machine/port/bulk.h"
#include "machine/tensor_map.h"

namespace gridlock::machine {

struct BoxOrigin {
  std::array<s32, TensorMap::kMaxRank> coordinates{};
  std::array<u16, TensorMap::kMaxRank - 2> offsets{};  // of im2col
};

// Whether a copy can go through it at all. A kernel may have put anything in its fields.
bool has_valid_fields(const TensorMap& map);

// Fills in the chunks, their global memory and the fill, for a box that starts at `shared_address`.
void lay_out_box(const TensorMap& map, const BoxOrigin& origin, u32 shared_address,
                 port::BulkCopy& copy);

// Where a swizzle over so many chunks puts the chunk at `address`. Its pattern starts at the line
// `first_line` of every eight.
constexpr u32 swizzled(u32 address, u32 chunks, u32 first_line = 0) {
  return address ^ ((address / 128 - first_line) & (chunks - 1)) * port::kChunkBytes;
}

}  // namespace gridlock::machine
