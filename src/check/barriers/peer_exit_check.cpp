// Finds blocks that may exit while a peer in their cluster still uses their shared memory, on
// whichever schedule. A block is safe once it has waited for a phase of the cluster's barrier that
// the peer reached after its access.
//
// Kernels that poll may keep a block alive in other ways, so there only the machine's own check
// applies: it sees an access that really comes after the exit.
#include <algorithm>
#include <map>
#include <optional>

#include "check/check.h"

namespace gridlock::check {
namespace {

class PeerExitCheck final : public Check {
 public:
  bool reset(const machine::Run& run) override;

  void on_block_end(const machine::Block& block) override;
  void on_access(const machine::Access& access) override;
  bool allows_tlb_entry(const machine::Access&, memory::Range&) override { return true; }
  void on_phase_end(const machine::BarrierId& barrier, bool forgets) override;
  void on_wait(const machine::Actor& actor, const machine::BarrierId& barrier) override;

 private:
  struct State {
    u32 ended_phases = 0;  // in a cluster's first block
    u32 awaited_phases = 0;
    u32 needed_phases = 0;
    std::optional<machine::Fault> access{};  // that needs them
  };

  u32& ended_phases(const machine::Block& block) {
    return blocks_[block.cluster->blocks[0]->id].ended_phases;
  }

  std::map<u32, State> blocks_;
};

bool PeerExitCheck::reset(const machine::Run& run) {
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

void PeerExitCheck::on_phase_end(const machine::BarrierId& barrier, bool /*forgets*/) {
  if (barrier.is_of_cluster()) ++ended_phases(*barrier.owner);
}

void PeerExitCheck::on_wait(const machine::Actor& actor, const machine::BarrierId& barrier) {
  if (!barrier.is_of_cluster()) return;
  blocks_[actor.warp->block->id].awaited_phases = ended_phases(*barrier.owner);
}

void PeerExitCheck::on_block_end(const machine::Block& block) {
  const State& state = blocks_[block.id];
  if (state.access && state.awaited_phases < state.needed_phases) report(*state.access);
  blocks_.erase(block.id);
}

}  // namespace

std::unique_ptr<Check> make_peer_exit_check() { return std::make_unique<PeerExitCheck>(); }

}  // namespace gridlock::check
