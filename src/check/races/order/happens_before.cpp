#include "check/races/order/happens_before.h"

#include <algorithm>
#include <memory>

namespace gridlock::check {

void HappensBefore::begin(const machine::Run& run, bool isolated, u32 last_clock) {
  using isa::Program;
  const auto any = [&](bool Program::*has) {
    return std::ranges::any_of(run.grids(), [&](auto& grid) { return (*grid.program).*has; });
  };
  RunClocks& common = clocks_.common;
  common.run = &run;
  common.last_clock = last_clock;
  common.has_release_and_acquire = any(&Program::releases) && any(&Program::acquires);
  common.spans_devices = run.scope_of_all() == isa::Scope::kSystem;
  common.has_narrow_acquire = common.spans_devices || any(&Program::acquires_narrowly);
  common.has_acquiring_read = common.has_release_and_acquire && any(&Program::acquires_by_reading);
  common.has_sc_fence_and_barrier = any(&Program::fences_sequentially) && any(&Program::meets);
  common.is_exchange = false;
  clocks_.blocks = clocks_.own_blocks;
  common.graph.clear();
  common.sync_vars.clear();
  copies_.clear();
  proxies_.clear();
  isolated_ = isolated;
  resident_blocks_ = 0;
}

void HappensBefore::join_team(HappensBefore& first) {
  const machine::Grid& grid = clocks_.common.run->grids()[0];
  auto& blocks = first.clocks_.own_blocks;
  const u32 slots = std::min(grid.blocks, grid.resident_clusters * grid.cluster_blocks);
  if (blocks.size() < slots) blocks.resize(slots);
  clocks_.blocks = blocks;
  clocks_.common.graph.join_team(first.clocks_.common.graph, grid.blocks);
}

void HappensBefore::begin_half_round(bool is_exchange) {
  clocks_.common.is_exchange = is_exchange;
  clocks_.common.graph.begin_half_round(is_exchange);
}

WarpView HappensBefore::lasting_view(const machine::Warp& warp, Arena& arena) const {
  static constexpr isa::Plane kNothing{};
  const auto copy_of = [&](const isa::Plane* planes, std::size_t count) {
    const std::size_t bytes = count * sizeof *planes;
    return static_cast<const isa::Plane*>(std::memcpy(arena.take(bytes), planes, bytes));
  };
  WarpView now = view(warp, false);
  const bool has_acquired = clocks_.of(*warp.block).warps[warp.index].acquirers != 0;
  now.acquired = has_acquired ? copy_of(now.acquired, 1) : &kNothing;
  if (now.lane_syncs != nullptr) now.lane_syncs = copy_of(now.lane_syncs, isa::kWarpSize);
  return now;
}

void HappensBefore::start_block(const machine::Block& block) {
  if (clocks_.blocks.size() <= block.slot) {
    clocks_.own_blocks.resize(block.slot + 1);
    clocks_.blocks = clocks_.own_blocks;
  }
  if (!clocks_.blocks[block.slot]) clocks_.blocks[block.slot] = std::make_unique<BlockClocks>();
  clocks_.of(block).reset(block.id, block.warps.size());
  ++resident_blocks_;
}

void HappensBefore::end_block(const machine::Block& block) {
  if (--resident_blocks_ == 0 && isolated_) {
    clocks_.common.graph.clear();
    clocks_.common.sync_vars.clear();
    copies_.clear();
    proxies_.clear();
  }
  // Nothing can come after what a block did, if it has released nothing.
  if (clocks_.common.graph.has_release_of(block.id)) return;
  copies_.forget(block);
  proxies_.forget(block);
}

}  // namespace gridlock::check
