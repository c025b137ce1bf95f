#include "diagnose/watches.h"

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
  const bool inserted = program.sites[program.ops[barrier.arrivals[0].pc].site].inserted;
  for (const machine::Warp& warp : block.warps) {
    if (inserted && (unmet(warp).in_block & ~warp.live) != 0) return stop_run();
    unmet(warp) = {};
  }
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

bool overlap(const machine::Subject& a, const machine::Subject& b) {
  return a.same_memory(b) && a.offset < b.offset + b.size && b.offset < a.offset + a.size;
}

bool touches(const machine::Access& access, u32 lane, const machine::Subject& subject) {
  return overlap(machine::Subject::in(*access.allocation, access.offset(lane), access.size),
                 subject);
}

}  // namespace gridlock::diagnose
