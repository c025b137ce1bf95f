// The port's reads, changes and writes in one: atomics, and the words of barrier objects.
#include <atomic>

#include "base/invariant.h"
#include "machine/port/ordering.h"
#include "machine/port/port.h"
#include "machine/port/steps.h"
#include "machine/scheduler/spin.h"

namespace gridlock::machine::port {
namespace {

Word operand_of(const Execution& x, const Op& op, u32 source, u32 lane, u32 size) {
  if (source >= op.sources) return {};
  const Plane* const planes = x.planes(op[op.destinations + source]);
  if (size <= 4) return {size == 4 ? planes[0][lane] : planes[0][lane] & 0xFFFF};
  return {Source<u64>{planes}[lane], size == 16 ? Source<u64>{planes + 2}[lane] : 0};
}

// Other threads of the host run other blocks, whose updates commute with these.
bool is_concurrent(const Execution& x, const Access& access) {
  return access.is_global() && x.context->workers > 1;
}

template <class T>
void update_concurrently(const Site& site, std::byte* at, Update change, const Operands& operands) {
  const std::atomic_ref shared(*reinterpret_cast<T*>(at));
  T old = shared.load(std::memory_order_relaxed);
  Word word;
  do {
    word = {old};
    change(site, word, operands);
  } while (!shared.compare_exchange_weak(old, word.low, std::memory_order_relaxed));
}

void update_lane(Execution& x, const Op& op, Access& access, u32 lane, Update change) {
  const Site& site = *access.site;
  std::byte* const at = access.data + access.offsets[lane];
  const Operands operands{operand_of(x, op, 1, lane, access.size),
                          operand_of(x, op, 2, lane, access.size), access.is_global()};
  const bool is_watched = has_lane(x.warp->watched, lane);
  if (is_concurrent(x, access)) {
    if (is_watched) note_effect(*x.warp, lane_bit(lane));
    if (access.size == 4) return update_concurrently<u32>(site, at, change, operands);
    return update_concurrently<u64>(site, at, change, operands);
  }
  Word old;
  std::memcpy(static_cast<void*>(&old), at, access.size);
  if (Word word = old; change(site, word, operands)) {
    const auto* const bytes = reinterpret_cast<const std::byte*>(&word);
    if (is_watched) note_write(x, access, lane, bytes);
    std::memcpy(at, bytes, access.size);
  } else {
    access.writes &= ~lane_bit(lane);
  }
  if (!site.returns) return;
  for (u32 plane = 0; 4 * plane < access.size; ++plane) {
    x.destination(op[0])[plane][lane] = (plane < 2 ? old.low : old.high) >> 32 * (plane % 2);
  }
}

// The fast twin of update_lane for a histogram's atomics, which are by far the most frequent.
void add_words(const Execution& x, const Op& op, const Access& access) {
  const Plane& terms = *x.planes(op[op.destinations + 1]);
  const auto word = [&, data = access.data](u32 lane) -> u32& {
    return *reinterpret_cast<u32*>(data + access.offsets[lane]);
  };
  if (is_concurrent(x, access)) {
    for (const u32 lane : lanes_of(access.lanes)) {
      std::atomic_ref(word(lane)).fetch_add(terms[lane], std::memory_order_relaxed);
    }
  } else if (access.lanes == kAllLanes) {
#pragma GCC unroll kWarpSize
    for (u32 lane = 0; lane < kWarpSize; ++lane) word(lane) += terms[lane];
  } else {
    for (const u32 lane : lanes_of(access.lanes)) word(lane) += terms[lane];
  }
}

bool adds(const Site& site, Update change) {
  Word word{~0U};
  return change(site, word, {{3}, {}, false}) && static_cast<u32>(word.low) == 2;
}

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
    if (access.is_global() && !commutes && !x.may_see_other_blocks()) return;
    access.rotation = first_in_order(x, op, access);
    save_for_undo(x, access);
    if (!x.warp->spins.empty() && site.facts->result_used) note_read(x, access);
    if (x.listeners.values == nullptr) {
      mark_defined(access);
    } else if (!all_defined(access)) {
      x.listeners.values->on_update(x, op, access);
    }
    if (commutes && site.atomic_op == AtomicOp::kAdd && site.size == 4 && x.warp->watched == 0) {
      GRIDLOCK_INVARIANT(adds(site, change));
      add_words(x, op, access);
    } else {
      access.for_each_lane_in_order([&](u32 lane) { update_lane(x, op, access, lane, change); });
    }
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
