#include "diagnose/watches.h"

#include <algorithm>
#include <utility>

#include "machine/grid.h"

namespace gridlock::diagnose {

void DivergenceWatch::on_block_start(const machine::Block& block) {
  if (unmet_.size() <= block.slot) unmet_.resize(block.slot + 1);
  unmet_[block.slot].assign(block.warps.size(), {});
}

void DivergenceWatch::on_access(const machine::Access& access) {
  if (!racing_.contains(access.site->instruction)) return;
  unmet(*access.warp).in_warp |= access.lanes;
  unmet(*access.warp).in_block |= access.lanes;
}

void DivergenceWatch::on_warp_sync(const machine::Actor& actor) {
  isa::LaneMask& lanes = unmet(*actor.warp).in_warp;
  if (actor.site->inserted && (lanes & ~actor.warp->live) != 0) return stop_run();
  lanes &= ~actor.lanes & actor.warp->live;
}

void DivergenceWatch::on_barrier(const machine::Block& block, const machine::Barrier& barrier,
                                 bool /*whole*/) {
  const isa::Program& program = *block.grid->program;
  const auto site_of = [&](const machine::Barrier::Arrival& arrival) -> const isa::Site& {
    return program.sites[program.ops[arrival.pc].site];
  };
  const auto goes_round = [&](const machine::Barrier::Arrival& arrival) {
    return site_of(arrival).inserted && !site_of(arrival).aligned;
  };
  if (std::ranges::all_of(barrier.arrivals, goes_round)) return stop_run();
  const bool inserted = site_of(barrier.arrivals[0]).inserted;
  for (const machine::Warp& warp : block.warps) {
    if (inserted && (unmet(warp).in_block & ~warp.live) != 0) return stop_run();
    unmet(warp) = {};
  }
}

void DivergenceWatch::on_arrive(const machine::Actor& actor, const machine::BarrierId& at) {
  if (at.is_of_cluster() && actor.site->inserted)
    cluster_arrivals_[at.owner->id] += std::popcount(actor.lanes);
}

void DivergenceWatch::on_phase_end(const machine::BarrierId& at, bool /*forgets*/) {
  if (!at.is_of_cluster()) return;
  const auto added = cluster_arrivals_.extract(at.owner->id);
  const machine::Grid& grid = *at.owner->grid;
  if (added && added.mapped() != grid.cluster_blocks * volume(grid.launch->block)) stop_run();
}

void WriterWatch::on_access(const machine::Access& access) {
  const machine::Warp& warp = *access.warp;
  const bool in_writers_block = warp.block->id == writer_.block;
  const isa::Site& site = *access.site;
  const bool updates = site.kind == isa::Site::Kind::kStore &&
                       (site.facts->read_modify_write || site.facts->check_then_act);
  if (!updates || (access.owner != nullptr && !in_writers_block)) return;
  for (const u32 lane : isa::lanes_of(access.lanes)) {
    if (!touches(access, lane, race_.subject)) continue;
    if (!in_writers_block) return stop_run();
    const bool is_writer = warp.index * isa::kWarpSize + lane == writer_.thread;
    (is_writer ? writer_has_written_ : other_has_written_) = true;
    if (writer_has_written_ && other_has_written_) return stop_run();
  }
}

void StoreWatch::on_access(const machine::Access& access) {
  if (!stores_.contains(access.site->instruction)) return;
  // A fault doesn't say whose shared memory it read; outside a cluster it can only be its own.
  const bool is_alone = access.warp->block->grid->cluster_blocks == 1;
  if (access.owner != nullptr && is_alone && access.owner->id != fault_.at.block) return;
  for (const u32 lane : isa::lanes_of(access.lanes)) {
    if (touches(access, lane, fault_.subject)) return stop_run();
  }
}

void RefillWatch::on_block_start(const machine::Block& block) {
  if (block.id != block_) return;
  fills_ = 0;
  was_read_ = false;
}

void RefillWatch::on_access(const machine::Access& access) {
  if (access.owner == nullptr || access.owner->id != block_) return;
  for (const u32 lane : isa::lanes_of(access.lanes)) {
    if (touches(access, lane, byte_)) return note(*access.site);
  }
}

void RefillWatch::on_bulk_access(const machine::BulkAccess& access) {
  using Bulk = machine::BulkAccess;
  if (access.owner->id != block_ || access.allocation->id != byte_.array) return;
  const u64 offset = byte_.offset, page = offset / Bulk::kPageBytes - access.first_page;
  if (page < access.pages.size() &&
      (access.pages[page] >> offset % Bulk::kPageBytes / Bulk::kChunkBytes & 1) != 0) {
    note(*access.site);
  }
}

void RefillWatch::note(const isa::Site& site) {
  if (site.kind == isa::Site::Kind::kStore) {
    fills_ = site.async != isa::Async::kNone ? fills_ + 1 : 0;
  } else if (fills_ != 0 && !std::exchange(was_read_, true) && fills_ > 1) {
    stop_run();
  }
}

bool includes(const machine::Actor& actor, const machine::Place& thread) {
  return actor.warp->block->id == thread.block &&
         actor.warp->index == thread.thread / isa::kWarpSize &&
         isa::has_lane(actor.lanes, thread.thread % isa::kWarpSize);
}

bool overlap(const machine::Subject& a, const machine::Subject& b) {
  return a.same_memory(b) && a.offset < b.offset + b.size && b.offset < a.offset + a.size;
}

bool touches(const machine::Access& access, u32 lane, const machine::Subject& subject) {
  return overlap(machine::Subject::in(*access.allocation, access.offset(lane), access.size),
                 subject);
}

}  // namespace gridlock::diagnose
