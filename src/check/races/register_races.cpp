#include "check/races/register_races.h"

namespace gridlock::check {

void RegisterRaces::start_block(const machine::Block& block) {
  if (blocks_.size() <= block.slot) blocks_.resize(block.slot + 1);
  blocks_[block.slot].assign(block.warps.size(), {});
}

RegisterRaces::WarpState* RegisterRaces::state_of(const Actor& actor) {
  const machine::Block& block = *actor.warp->block;
  return block.grid->program->has_products ? &blocks_[block.slot][actor.warp->index] : nullptr;
}

void RegisterRaces::fence(const Actor& actor) {
  if (WarpState* const warp = state_of(actor)) ++warp->fences;
}

void RegisterRaces::commit(const Actor& actor) {
  if (WarpState* const warp = state_of(actor)) ++warp->committed;
}

void RegisterRaces::await(const Actor& actor, u32 left_in_flight) {
  WarpState* const warp = state_of(actor);
  if (warp != nullptr && warp->committed > warp->ended + left_in_flight)
    warp->ended = warp->committed - left_in_flight;
}

void RegisterRaces::probe(const Actor& actor, isa::RegisterProbe probe) {
  using enum isa::RegisterProbe::Kind;
  WarpState& warp = *state_of(actor);
  const auto report = [&](Race::Kind kind, bool first_writes, bool second_writes) {
    const auto record = [&](u32 site, bool writes) {
      return layout_
          .pack(actor.warp->block->id, actor.warp->index, site, 1, writes ? Record::kWrote : 0)
          .in_lane(isa::first_lane(actor.lanes));
    };
    rules_.report(kind, record(probe.mark, first_writes), record(actor.site_id, second_writes),
                  {.kind = machine::Subject::Kind::kRegister, .size = sizeof(u32)});
  };
  if (probe.kind == kProduct || probe.kind == kWrite) {
    warp.marks[probe.mark] = probe.kind == kProduct ? warp.committed : warp.fences;
    if (probe.kind == kProduct && warp.fences == 0)
      report(Race::Kind::kNoProductFence, true, false);
    return;
  }
  const u64* const mark = warp.marks.find(probe.mark);
  if (mark == nullptr) return;
  if (probe.kind == kAfterWrite) {
    if (*mark == warp.fences && warp.fences != 0) report(Race::Kind::kNoProductFence, true, false);
  } else if (*mark >= warp.ended) {
    report(Race::Kind::kInFlight, probe.kind == kRead, probe.kind == kOverwrite);
  }
}

}  // namespace gridlock::check
