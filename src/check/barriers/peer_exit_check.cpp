#include "check/barriers/peer_exit_check.h"

#include <algorithm>

namespace gridlock::check {
namespace {

bool is_cluster_barrier(const machine::BarrierId& meeting) {
  return meeting.address == machine::Block::kBarriers;
}

}  // namespace

bool PeerExitCheck::begin(const machine::Run& run) {
  faults_ = {};
  blocks_.clear();
  return std::ranges::all_of(run.grids(), [](const machine::Grid& grid) {
    return grid.cluster_blocks > 1 &&
           std::ranges::none_of(grid.program->sites, [](const isa::Site& site) {
             return site.facts->polled || (site.kind == isa::Site::Kind::kWait && site.size != 0);
           });
  });
}

void PeerExitCheck::on_access(const machine::Access& access) {
  const machine::Warp& warp = *access.warp;
  if (access.owner == nullptr || access.owner == warp.block) return;
  const u32 lane = isa::first_lane(access.lanes);
  const bool has_arrived = isa::has_lane(warp.at_cluster_barrier, lane);
  const u32 needed = ended_phases(*warp.block) + (has_arrived ? 2 : 1);
  State& owner = blocks_[access.owner->id];
  if (needed <= owner.needed_phases) return;
  owner.needed_phases = needed;
  owner.access = {
      .kind = machine::Fault::Kind::kExitedBlock,
      .at = {access.site_id, warp.block->id, warp.index * isa::kWarpSize + lane},
      .subject = machine::Subject::in(*access.allocation, access.offset(lane), access.size)};
}

void PeerExitCheck::on_phase_end(const machine::BarrierId& meeting, bool /*forgets*/) {
  if (is_cluster_barrier(meeting)) ++ended_phases(*meeting.owner);
}

void PeerExitCheck::on_wait(const machine::Actor& actor, const machine::BarrierId& meeting) {
  if (!is_cluster_barrier(meeting)) return;
  blocks_[actor.warp->block->id].awaited_phases = ended_phases(*meeting.owner);
}

void PeerExitCheck::on_block_end(const machine::Block& block) {
  const State& state = blocks_[block.id];
  if (state.access && state.awaited_phases < state.needed_phases) faults_.add(*state.access);
  blocks_.erase(block.id);
}

}  // namespace gridlock::check
