// The port's side of bulk copies and wgmma. They go through shared memory in chunks of 16 bytes, in
// any order. The bytes move at once; the race check holds them in flight until they are waited for.
#pragma once

#include <functional>

#include "machine/execution.h"

namespace gridlock::machine::port {

constexpr u32 kChunkBytes = BulkAccess::kChunkBytes;
using Chunk = std::array<std::byte, kChunkBytes>;

// One lane's copy. It writes at the operation's own site.
struct BulkCopy {
  u32 lane;
  u32 read_site;
  std::vector<u32> chunks{};  // their addresses, all in one array
  // Beside those, the global memory that goes with the start of each chunk, and how much of it.
  std::vector<u64> global{};
  std::vector<u32> bytes{};
  u32 element_bytes = kChunkBytes;
  Chunk fill{};  // for what a load leaves of its chunks
  // Makes whole elements of the destination, if a plain copy does not.
  std::function<void(std::byte* to, const std::byte* from, u32 bytes)> merge{};
};

// To the chunks in each of these blocks. A block is given as what to add to their addresses.
void load_in_bulk(Execution& x, const Op& op, const BulkCopy& copy, std::span<const u32> blocks);
void store_in_bulk(Execution& x, const Op& op, BulkCopy& copy);
// From the chunks to as many others of shared memory. It has no global memory.
void copy_chunks(Execution& x, const Op& op, const BulkCopy& copy, std::span<const u32> to);

// From global memory or from the arguments. False after a fault.
bool load_map(Execution& x, u32 site, u32 lane, u64 address, std::span<std::byte> map);

// For so many warps from the actor's on. Undefined bytes read as zero. If there are any, it returns
// the first, and `with_ones` becomes a copy that has ones in their place.
std::optional<MemoryPlace> load_chunks(Execution& x, const Actor& actor, u32 warps,
                                       std::span<const u32> addresses, Chunk* chunks,
                                       std::vector<Chunk>& with_ones);
// The operation's destination stands for a factor with this undefined byte.
void use_undefined_factor(Execution& x, const Op& op, MemoryPlace byte);

}  // namespace gridlock::machine::port
