// The port's reads, changes and writes in one: atomics, and the words of barrier objects.
#include "machine/port/ordering.h"
#include "machine/port/requests.h"
#include "machine/port/steps.h"
#include "machine/scheduler/spin.h"

namespace gridlock::machine::port {
namespace {

// Nothing promises an order among the lanes' atomics. With seed 1 they rise, as on today's GPUs.
u32 first_in_order(const Execution& x, const Op& op, const Access& access) {
  const u64 seed = x.context->schedule.seed;
  if (seed == 1) return 0;
  const u64 place = u64{x.block->id} << 32 | x.warp->index << 24 | op.site;
  LaneMask lanes = access.lanes;
  for (u64 skipped = Random::mix(Random::mix(seed) + place) % std::popcount(lanes); skipped > 0;
       --skipped)
    lanes &= lanes - 1;
  return first_lane(lanes);
}

void halt_in_wrong_space(Execution& x, const Op& op, const Access& access, Subject::Kind kind) {
  x.halt(Ending::kIllegalAddress, {.kind = Fault::Kind::kRestricted,
                                   .at = x.place(op.site, first_lane(access.lanes)),
                                   .subject = {.kind = kind, .size = access.size}});
}

}  // namespace

void update(Execution& x, const Op& op, Update change) {
  const Site& site = x.sites[op.site];
  const bool commutes = site.commutes();
  const LaneMask faulted = for_each_access(x, addresses_of(x, op), [&](Access& access) {
    if (access.allocation == nullptr)
      return halt_in_wrong_space(x, op, access, Subject::Kind::kLocal);
    access.rotation = first_in_order(x, op, access);
    if (is_request(x, access)) return request(x, op, access, change);
    if (access.is_global() && !commutes && !x.may_see_other_blocks()) return;
    save_for_undo(x, access);
    if (!x.warp->spins.empty() && site.facts->result_used) note_read(x, access);
    if (x.listeners.values == nullptr) {
      mark_defined(access);
    } else if (!all_defined(access)) {
      x.listeners.values->on_update(x, op, access);
    }
    alignas(Plane) LaneValues old;
    const LaneMask watched = x.warp->watched & access.lanes;
    const Updated updated =
        change({access, operands_of(x, op), gives_old_value(site) ? &old : nullptr, watched != 0,
                access.is_global() && x.context->workers > 1});
    access.writes = updated.writes;
    if (watched != 0) note_changes(*x.warp, access, updated.changes & watched);
    if (gives_old_value(site)) read_into_registers(x, op, access, old);
    write_through_l1(x, access);
    acquire(x, site);
    announce_write(x, op, access);
  });
  if (faulted != 0) clear_destinations(x, op, faulted);
}

bool next_barrier_words(Execution& x, const Op& op, Addresses& addresses, Access& access) {
  if (addresses.lanes == 0 || x.stopped) return false;
  const u32 lead = first_lane(addresses.lanes);
  if (!resolve(x, addresses, access)) {
    // Where the launch is unchecked, resolve() has kept no fault to say why it ends.
    if (x.context->checked || x.stopped) {
      x.halt(Ending::kIllegalAddress);
    } else {
      x.halt(Ending::kIllegalAddress, {Fault::Kind::kOutOfBounds, x.place(op.site, lead)});
    }
    return false;
  }
  if (access.owner == nullptr) {
    halt_in_wrong_space(x, op, access, Subject::Kind::kNone);
    return false;
  }
  announce_write(x, op, access);
  if (access.site->kind == Site::Kind::kWait && !x.warp->spins.empty()) note_read(x, access);
  return true;
}

u64 read_barrier_word(const Access& access, u32 lane) {
  u64 word = 0;
  std::memcpy(&word, access.data + access.offsets[lane], sizeof word);
  return word;
}

void write_barrier_word(Execution& x, const Access& access, u32 lane, u64 word) {
  std::memcpy(access.data + access.offsets[lane], &word, sizeof word);
  if (has_lane(x.warp->watched, lane)) note_effect(*x.warp, lane_bit(lane));
}

}  // namespace gridlock::machine::port
