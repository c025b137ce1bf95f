#include "machine/block.h"

#include "base/vectorized.h"
#include "isa/addresses.h"

namespace gridlock::machine {
namespace {

void reset(Warp& warp, Block& block, u32 index) {
  const Grid& grid = *block.grid;
  const Routine& kernel = grid.program->routines[0];
  const u32 threads = std::min(grid.threads - index * kWarpSize, kWarpSize);
  warp.block = &block;
  warp.index = index;
  warp.live = lanes_from(0, threads);
  warp.groups.clear();
  warp.groups.push_back({.lanes = warp.live});
  // What a thread can read before it writes is zero, whatever block had this memory before.
  if (warp.registers.size() < kernel.frame_planes) warp.registers.resize(kernel.frame_planes);
  std::fill_n(warp.registers.begin(), kernel.unset_planes, Plane{});
  warp.local.assign(kernel.local_bytes / 4, Plane{});
  warp.at_barrier = warp.is_quiet = warp.awaits_answer = false;
  warp.at_cluster_barrier = warp.watched = 0;
  warp.spins.clear();
  warp.last_iteration = {nullptr, warp.live};
  warp.runnable_at = warp.asleep_at = Warp::kNowhere;
}

// The threads past the end of the range never start.
[[gnu::noinline]] void trim_uneven_group(Block& block) {
  const Grid& grid = *block.grid;
  const Launch& launch = *grid.launch;
  const Dim3 index = grid.block_index(block.id);
  Dim3 extent = launch.block;
  for (u32 axis = 0; axis < 3; ++axis) {
    if (launch.last_block[axis] != 0 && index[axis] + 1 == launch.grid[axis])
      extent[axis] = launch.last_block[axis];
  }
  if (extent == launch.block) return;
  for (Warp& warp : block.warps) {
    for (const u32 lane : lanes_of(warp.live)) {
      const Dim3 thread = grid.thread_index(warp.index * kWarpSize + lane);
      if (!std::ranges::equal(thread, extent, std::less())) warp.live &= ~lane_bit(lane);
    }
    warp.groups[0].lanes = warp.live;
    if (warp.live != 0) continue;
    warp.groups.clear();
    --block.live_warps;
  }
}

void reset(memory::Allocation& memory, const PlacedArray& placed, u32 index) {
  const u32 size = placed.array.size;
  if (memory.data == nullptr || memory.size != size) {
    memory.storage = Pages(round_up(size, 4) + isa::Cursor::kOverreadBytes);
    memory.defined = memory::DefinedBytes(size);
  } else {
    std::memset(memory.data, 0, memory.storage.size());
    memory.defined.undefine(0, size);
  }
  memory.id = index;
  memory.kind = memory::Allocation::Kind::kShared;
  memory.address = placed.address;
  memory.size = size;
  memory.data = memory.storage.data();
}

}  // namespace

GRIDLOCK_VECTORIZED void reset(Block& block, const Grid& grid, u32 id, u32 sm) {
  block.grid = &grid;
  block.id = id;
  block.sm = sm;
  block.live_warps = grid.warps;
  block.planes.resize(grid.program->per_block.planes);
  const Dim3 cluster = grid.cluster_index(id), within = grid.index_in_cluster(id);
  for (u32 axis = 0; axis < 3; ++axis) {
    block.planes[kCtaid + axis] =
        broadcast(cluster[axis] * grid.launch->cluster[axis] + within[axis]);
    block.planes[kClusterId + axis] = broadcast(cluster[axis]);
    block.planes[kClusterCtaid + axis] = broadcast(within[axis]);
  }
  block.planes[kClusterRank] = broadcast((id - grid.first_block) % grid.cluster_blocks);
  block.planes[kSmId] = broadcast(sm);
  grid.program->per_block.compute(block.planes.data(), grid.constants.data());
  block.warps.resize(grid.warps);
  for (u32 index = 0; index < grid.warps; ++index) reset(block.warps[index], block, index);
  if (grid.launch->last_block != Dim3{}) trim_uneven_group(block);
  block.started_warps = block.live_warps;
  if (grid.program->has_products) block.factors.resize(grid.warps / kWarpgroupWarps);
  block.shared.resize(grid.shared_arrays.size());
  for (u32 index = 0; index < block.shared.size(); ++index) {
    reset(block.shared[index], grid.shared_arrays[index], index);
  }
  for (Barrier& barrier : block.barriers) {
    barrier.arrivals.clear();
    barrier.arrived_warps = barrier.departed_warps = barrier.voters = barrier.ayes = 0;
  }
  block.occupied_barriers = 0;
  block.arrays_in_tlb = 0;
}

}  // namespace gridlock::machine
