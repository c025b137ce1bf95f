#include "machine/port/local_words.h"

#include "isa/addresses.h"
#include "isa/highway_targets.h"
#include "machine/port/port.h"
#include "machine/port/vector_access.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/port/local_words.cpp"
#include <hwy/foreach_target.h>

#include "machine/port/gather-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gridlock::machine::port::HWY_NAMESPACE {
namespace {

enum class Placing : u8 { kUnusual, kOneRow, kScattered };

HWY_INLINE Placing place(const Execution& x, const Op& op, LocalAccess& access) {
  const Site& site = x.sites[op.site];
  const LocalRange reach = local_reach(x, site);
  const u32 size = site.size, displacement = op.immediate - kFirstPrivateAddress;
  const Plane& addresses = *x.planes(op[op.destinations]);
  const u32 first = addresses[first_lane(x.active)] + displacement;
  if (x.block->instrumented || reach.size < size) return Placing::kUnusual;
  const Vector limit = splat(reach.size - size);
  Vector largest = limit, bits = splat(0), differing = splat(0);
  for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes) {
    const Vector own = hn::Add(load(addresses, lane), splat(displacement));
    const Vector byte = hn::IfThenElse(mask_of_lanes(x.active, lane), own, splat(first));
    store(byte, access.bytes, lane);
    largest = hn::Max(largest, hn::Sub(byte, splat(reach.offset)));
    bits = hn::Or(bits, byte);
    differing = hn::Or(differing, hn::Xor(byte, splat(first)));
  }
  if (!all_equal(hn::Or(hn::Xor(largest, limit), hn::And(bits, splat(size - 1))), splat(0)))
    return Placing::kUnusual;
  const bool is_row = all_equal(differing, splat(0));
  access.warp = x.warp;
  access.lanes = x.active;
  access.size = size;
  access.begin = is_row ? first : reach.offset;
  access.end = is_row ? first + size : reach.offset + reach.size;
  return is_row ? Placing::kOneRow : Placing::kScattered;
}

HWY_INLINE bool tracks_variables(const Execution& x) {
  return x.program->has_local_variables && x.listeners.values != nullptr;
}

HWY_INLINE void blend_at(Vector from, Plane& to, u32 lane, LaneMask lanes) {
  store(hn::IfThenElse(mask_of_lanes(lanes, lane), from, load(to, lane)), to, lane);
}

void load_words(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  LocalAccess access;
  const Placing placing = place(x, op, access);
  if (placing == Placing::kUnusual ||
      (tracks_variables(x) && x.listeners.values->reads_unwritten(access))) {
    return load_slowly(x, op);
  }
  const u32 words = access.size / 4, lanes = access.lanes;
  const std::array<Plane*, 4> to = destination_words(x, op, words);
  const Plane* const local = x.warp->local.data();
  if (placing == Placing::kOneRow) {
    for (u32 word = 0; word < words; ++word) {
      for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes)
        blend_at(load(local[access.begin / 4 + word], lane), *to[word], lane, lanes);
    }
    return;
  }
  Plane offsets;
  for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes) {
    const Vector row = hn::Mul(load(access.bytes, lane), splat(sizeof(Plane) / 4));
    store(hn::Add(row, hn::ShiftLeft<2>(hn::Iota(Words(), lane))), offsets, lane);
  }
  for (u32 word = 0; word < words; ++word) {
    const auto* const data = reinterpret_cast<const std::byte*>(local + word);
    for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes)
      blend_at(read_each<u32>(data, offsets.lane + lane), *to[word], lane, lanes);
  }
}

void store_words(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  LocalAccess access;
  const Placing placing = place(x, op, access);
  if (placing == Placing::kUnusual || (x.warp->watched & x.active) != 0) return store_any(x, op);
  if (tracks_variables(x)) x.listeners.values->on_local_write(access);
  const u32 planes = x.sites[op.site].element_size / 4, lanes = access.lanes;
  Plane* local = x.warp->local.data();
  for (u32 source = 1; source < op.sources; ++source) {
    for (const Plane& from : std::span(x.planes(op[source]), planes)) {
      if (placing == Placing::kOneRow) {
        for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes)
          blend_at(load(from, lane), local[access.begin / 4], lane, lanes);
      } else {
        for (const u32 lane : lanes_of(lanes)) local[access.bytes[lane] / 4][lane] = from[lane];
      }
      ++local;
    }
  }
}

}  // namespace

LocalWords local_words() { return {load_words, store_words}; }

}  // namespace gridlock::machine::port::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gridlock::machine::port {

const LocalWords kLocalWords = GRIDLOCK_HIGHWAY_VERSION(best_vector_level(), local_words)();

}  // namespace gridlock::machine::port
#endif
