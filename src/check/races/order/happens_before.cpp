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
  common.has_sc_fence_and_barrier = any(&Program::fences_sequentially) && any(&Program::meets);
  common.graph.clear();
  common.sync_vars.clear();
  copies_.clear();
  proxies_.clear();
  isolated_ = isolated;
  resident_blocks_ = 0;
}

void HappensBefore::start_block(const machine::Block& block) {
  while (clocks_.blocks.size() <= block.slot) {
    clocks_.blocks.push_back(std::make_unique<BlockClocks>());
  }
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
