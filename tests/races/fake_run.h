// Blocks and warps that run nothing, for tests that make the machine's events themselves.
#pragma once

#include <array>
#include <memory>

#include "check/races/order/happens_before.h"
#include "check/races/record.h"

namespace gridlock::check {

// Two blocks of two warps, all resident, of a kernel that may release and acquire.
class FakeRun {
 public:
  static constexpr u32 kBlocks = 2;
  static constexpr u32 kWarps = 2;

  explicit FakeRun(std::vector<isa::Site> sites) {
    program_->sites = std::move(sites);
    for (isa::Site& site : program_->sites) site.facts = &no_facts_;
    program_->releases = program_->acquires = true;
    program_->acquires_narrowly = program_->acquires_by_reading = true;
    launch_.kernel = &kernel_;
    launch_.grid = {kBlocks, 1, 1};
    launch_.block = {kWarps * isa::kWarpSize, 1, 1};
    run.add({launch_, program_, *machine::find_gpu(machine::kDefaultGpu), 0});
    layout = RecordLayout(run);
    order.begin(run, false, layout.last_clock());
    for (u32 id = 0; id < kBlocks; ++id) {
      machine::Block& block = blocks[id];
      block.grid = run.grids().data();
      block.id = block.slot = id;
      block.warps.resize(kWarps);
      for (u32 index = 0; index < kWarps; ++index) {
        block.warps[index].block = &block;
        block.warps[index].index = index;
        block.warps[index].live = isa::kAllLanes;
      }
      order.start_block(block);
    }
  }

  Actor actor(u32 block, u32 warp, LaneMask lanes, u32 site) const {
    return {&blocks[block].warps[warp], lanes, &program_->sites[site], site};
  }
  // To global memory, at offset 0 in each lane.
  Access access(const Actor& actor, u32 size) {
    Access access{};
    static_cast<Actor&>(access) = actor;
    access.allocation = &allocation_;
    access.size = size;
    return access;
  }
  WarpView view(u32 block, u32 warp) const { return order.view(blocks[block].warps[warp], false); }
  u32 clock(u32 block) const { return order.clock_of(blocks[block]); }
  void barrier(u32 block) { order.whole_barrier(blocks[block], ~0U); }

  machine::Run run;
  RecordLayout layout;
  HappensBefore order;
  std::array<machine::Block, kBlocks> blocks;

 private:
  std::shared_ptr<isa::Program> program_ = std::make_shared<isa::Program>();
  isa::SiteFacts no_facts_;
  isa::Kernel kernel_;
  machine::Launch launch_;
  memory::Allocation allocation_;
};

}  // namespace gridlock::check
