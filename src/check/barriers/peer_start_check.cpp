// Finds accesses to the shared memory of a peer that may not have started. Any wait at the
// cluster's barrier shows that all have, even a relaxed one. So does meeting a warp that knows it.
//
// A kernel that polls memory may learn it in other ways, and is not checked.
#include <algorithm>
#include <map>

#include "check/check.h"

namespace gridlock::check {
namespace {

class PeerStartCheck final : public Check {
 public:
  bool reset(const machine::Run& run) override;

  void on_block_end(const machine::Block& block) override { informed_warps_.erase(block.id); }
  void on_access(const machine::Access& access) override {
    check(access, access.owner, *access.allocation, access.offset(isa::first_lane(access.lanes)),
          access.size);
  }
  void on_bulk_access(const machine::BulkAccess& access) override {
    check(access, access.owner, *access.allocation, access.first_offset(), access.kChunkBytes);
  }
  bool allows_tlb_entry(const machine::Access&, memory::Range&) override { return true; }
  void on_barrier(const machine::Block& block, const machine::Barrier&, bool whole) override {
    u32& informed = informed_warps_[block.id];
    if (whole && informed != 0) informed = ~u32{0};
  }
  void on_wait(const machine::Actor& actor, const machine::BarrierId& barrier) override {
    u32& informed = informed_warps_[actor.warp->block->id];
    if (barrier.is_of_cluster() || informed != 0) informed |= 1U << actor.warp->index;
  }

 private:
  void check(const machine::Actor& actor, const machine::Block* owner,
             const memory::Allocation& array, u64 offset, u32 size);

  std::map<u32, u32> informed_warps_;  // by block, a bit for each
};

bool PeerStartCheck::reset(const machine::Run& run) {
  informed_warps_.clear();
  const auto polls_memory = [](const isa::Site& site) {
    return site.facts->polled && site.kind != isa::Site::Kind::kWait && site.strong();
  };
  return std::ranges::any_of(run.grids(), [](auto& grid) { return grid.cluster_blocks > 1; }) &&
         std::ranges::none_of(run.grids(), [&](const machine::Grid& grid) {
           return std::ranges::any_of(grid.program->sites, polls_memory);
         });
}

void PeerStartCheck::check(const machine::Actor& actor, const machine::Block* owner,
                           const memory::Allocation& array, u64 offset, u32 size) {
  const machine::Warp& warp = *actor.warp;
  if (owner == nullptr || owner == warp.block ||
      (informed_warps_[warp.block->id] >> warp.index & 1) != 0) {
    return;
  }
  report({.kind = machine::Fault::Kind::kUnstartedBlock,
          .at = {actor.site_id, warp.block->id,
                 warp.index * isa::kWarpSize + isa::first_lane(actor.lanes)},
          .subject = machine::Subject::in(array, static_cast<s64>(offset), size)});
}

}  // namespace

std::unique_ptr<Check> make_peer_start_check() { return std::make_unique<PeerStartCheck>(); }

}  // namespace gridlock::check
