// Resident blocks and their clusters.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "machine/grid.h"
#include "machine/warp.h"

namespace gridlock::machine {

struct Cluster;

struct Barrier {
  static constexpr u32 kLocalMemory = 1;
  static constexpr u32 kGlobalMemory = 2;

  struct Arrival {
    Warp* warp;
    LaneMask lanes;
    u32 pc;
    u32 kernel_pc;  // the call that leads to `pc`, or `pc` itself
    bool waits;
    u32 spaces;  // the memory that it orders
  };

  std::vector<Arrival> arrivals;  // a warp's stand together
  u32 expected_warps = 0;         // 0 for the whole block
  u32 arrived_warps = 0;
  u32 departed_warps = 0;  // of those, the ones that have exited since
  u32 voters = 0;
  u32 ayes = 0;
};

// Where some bytes of shared or global memory start.
struct MemoryPlace {
  memory::Allocation* allocation;
  Block* owner;  // of shared memory; else null
  u64 offset;
};

// What a warpgroup's latest wgmma has read from shared memory, for each of its warps to multiply.
struct ProductFactors {
  struct Values {
    std::vector<float> a;
    std::vector<float> b;
  };

  // The first has zeros for undefined bytes. If there are any, the second has ones.
  std::array<Values, 2> values;
  std::optional<MemoryPlace> undefined;
};

struct Block {
  static constexpr u32 kBarriers = 16;

  const Grid* grid = nullptr;
  Cluster* cluster = nullptr;
  u32 id = 0;    // among all blocks of the run
  u32 slot = 0;  // dense among those that one scheduler holds at a time
  u32 sm = 0;
  u32 started_warps = 0;  // fewer than `warps` only in an uneven group
  u32 live_warps = 0;
  std::vector<Plane> planes;
  std::vector<Warp> warps;
  std::vector<memory::Allocation> shared;  // beside Grid::shared_arrays
  std::vector<ProductFactors> factors;     // by warpgroup
  std::array<Barrier, kBarriers> barriers;
  u32 occupied_barriers = 0;  // a bit for each at which some warp has arrived
  u64 arrays_in_tlb = 0;      // a bit for each of `shared`: see port/tlb.h
  bool instrumented = false;  // see value_tracker.h
};

// Blocks that start and end together. Without clusters, one block.
struct Cluster {
  std::vector<Block*> blocks;
  u32 live_threads = 0;
  u32 arrived_threads = 0;
};

// Where the warp's values lie, with its frame from `first_plane`.
inline std::array<std::byte*, 4> banks_of(const Warp& warp, u32 first_plane) {
  const Grid& grid = *warp.block->grid;
  const auto bytes = [](const Plane* planes) {
    return reinterpret_cast<std::byte*>(const_cast<Plane*>(planes));
  };
  return {bytes(warp.registers.data() + first_plane), bytes(grid.constants.data()),
          bytes(warp.block->planes.data()),
          bytes(&grid.warp_planes[warp.index * grid.program->per_warp.planes])};
}

// Gives a block, new or used before, the state that it starts with.
void reset(Block& block, const Grid& grid, u32 id, u32 sm);

}  // namespace gridlock::machine
