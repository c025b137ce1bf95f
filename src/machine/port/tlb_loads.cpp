#include "machine/port/tlb_loads.h"

#include "base/invariant.h"
#include "isa/addresses.h"
#include "isa/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/port/tlb_loads.cpp"
#include <hwy/foreach_target.h>

#include "machine/port/bounds-inl.h"
#include "machine/port/gather-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gridlock::machine::port::HWY_NAMESPACE {
namespace {

using ptx::Space;

HWY_INLINE TlbEntry entry_for_shared(const Execution& x, u32 address) {
  const u64 arrays = x.block->arrays_in_tlb;
  if (arrays == 0) return {};
  const u32 index = x.grid->nearest_array[(address & kSharedAddressMask) >> Grid::kSharedPageBits];
  if (index >= Tlb::kSharedArrays || (arrays >> index & 1) == 0) return {};
  const memory::Allocation& array = x.block->shared[index];
  return {in_window(kSharedWindow, array.address), static_cast<u32>(array.size), array.data,
          x.listeners.values != nullptr ? &array.defined : nullptr};
}

template <Space kSpace>
HWY_INLINE TlbEntry entry_for(const Execution& x, const Op& op, const Plane* addresses) {
  // Lanes that may be spinning must have their reads noted.
  if (!x.warp->spins.empty()) return {};
  const bool shared =
      kSpace == Space::kShared || (kSpace == Space::kGeneric && addresses[1][0] == kSharedWindow);
  if (shared) return entry_for_shared(x, addresses[0][0] + op.immediate);
  return x.port.tlb.entry(op.site);
}

// The bytes that `offsets` count from, if all 32 lanes hit the entry; else null.
template <Space kSpace>
HWY_INLINE const std::byte* look_up(const TlbEntry& entry, const Op& op, const Plane* addresses,
                                    u32 size, Plane& offsets) {
  if (entry.size < size) return nullptr;
  const Bounds<kSpace != Space::kShared> bounds(entry.start, entry.size, op.immediate, size);
  if (!bounds.holds_all(addresses, offsets)) return nullptr;
  if (entry.defined != nullptr && !entry.defined->complete() &&
      !kVectorAccess.all_defined(*entry.defined, entry.base, offsets, size)) {
    return nullptr;
  }
  if (kSpace == Space::kGlobal) {
    for (const u32 lane : {0U, kWarpSize / 2}) prefetch_beyond(entry.data + offsets[lane]);
  }
  return entry.data;
}

// The slow twin of a hit: the port resolves all the active lanes to those very bytes.
bool resolves_alike(Execution& x, const Op& op, const std::byte* data, const Plane& offsets) {
  Addresses addresses = addresses_of(x, op);
  Access access;
  bool alike = resolve(x, addresses, access) && addresses.lanes == 0;
  for (const u32 lane : lanes_of(alike ? access.lanes : 0)) {
    alike &= access.data + access.offsets[lane] == data + offsets[lane];
  }
  return alike;
}

// The other lanes read what the first active one does, and keep their registers.
template <Space kSpace>
HWY_NOINLINE void load_some_lanes(Execution& x, const Op& op, u32 size, Gather gather) {
  const Plane* const own = x.planes(op[op.destinations]);
  Plane addresses[2], offsets, loaded[4];
  for (u32 plane = 0; plane < (kSpace == Space::kShared ? 1 : 2); ++plane) {
    const Vector of_lead = splat(own[plane][first_lane(x.active)]);
    for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes) {
      store(hn::IfThenElse(mask_of_lanes(x.active, lane), load(own[plane], lane), of_lead),
            addresses[plane], lane);
    }
  }
  const std::byte* const data =
      look_up<kSpace>(entry_for<kSpace>(x, op, addresses), op, addresses, size, offsets);
  if (data == nullptr) return load_slowly(x, op);
  GRIDLOCK_INVARIANT(resolves_alike(x, op, data, offsets));
  Plane* const into[] = {&loaded[0], &loaded[1], &loaded[2], &loaded[3]};
  gather(data, offsets, into);
  const u32 words = (size + 3) / 4;
  const std::array<Plane*, 4> to = destination_words(x, op, words);
  for (u32 word = 0; word < words; ++word) blend(*to[word], loaded[word], x.active);
}

template <Space kSpace, class T, u32 kWords>
HWY_NOINLINE void load_any_pattern(Execution& x, const Op& op) {
  constexpr u32 kSize = sizeof(T) * kWords;
  if (x.active != kAllLanes) return load_some_lanes<kSpace>(x, op, kSize, gather<T, kWords>);
  Plane offsets;
  const Plane* const addresses = x.planes(op[kWords == 1 ? 1 : op.destinations]);
  const std::byte* const data =
      look_up<kSpace>(entry_for<kSpace>(x, op, addresses), op, addresses, kSize, offsets);
  if (data == nullptr) return load_slowly(x, op);
  GRIDLOCK_INVARIANT(resolves_alike(x, op, data, offsets));
  gather<T, kWords>(data, offsets, destination_words(x, op, kWords).data());
}

constexpr u32 kHalfWarp = kWarpSize / 2;

// Where each half of the warp reads, if its addresses rise by `step` and it hits the entry.
template <bool kWide>
HWY_INLINE bool find_halves(const TlbEntry& entry, const Op& op, const Plane* addresses, u32 size,
                            u32 step, std::array<u64, 2>& offsets) {
  const u64 high = kWide ? addresses[1][0] : 0, length = (kHalfWarp - 1) * step + size;
  Vector wrong = splat(0);
  for (u32 half = 0; half < 2; ++half) {
    const u32 first = addresses[0][half * kHalfWarp];
    const u64 address = (high << 32 | first) + op.immediate;
    offsets[half] = kWide ? address - entry.start : static_cast<u32>(address - entry.start);
    if (entry.size < length || offsets[half] > entry.size - length || address % size != 0 ||
        first > ~0U - length)
      return false;
    for (u32 lane = 0; lane < kHalfWarp; lane += kVectorLanes) {
      const Vector expected = hn::Add(splat(first), hn::Mul(hn::Iota(Words(), lane), splat(step)));
      wrong = hn::Or(wrong, hn::Xor(load(addresses[0], half * kHalfWarp + lane), expected));
      if (kWide)
        wrong = hn::Or(wrong, hn::Xor(load(addresses[1], half * kHalfWarp + lane), splat(high)));
    }
  }
  return all_equal(wrong, splat(0));
}

Plane of_each_lane(const std::array<u64, 2>& offsets, u32 step) {
  Plane each;
  for (u32 lane = 0; lane < kWarpSize; ++lane)
    each[lane] = offsets[lane / kHalfWarp] + lane % kHalfWarp * step;
  return each;
}

// Mostly each half of the warp reads one value, or a row of small ones. That takes one test.
template <Space kSpace, class T, u32 kWords, bool kIsRow>
HWY_INLINE void load_halves(Execution& x, const Op& op, const Plane* addresses) {
  constexpr u32 kSize = sizeof(T) * kWords, kStep = kIsRow ? kSize : 0;
  const TlbEntry entry = entry_for<kSpace>(x, op, addresses);
  std::array<u64, 2> offsets;
  if ((entry.defined != nullptr && !entry.defined->complete()) ||
      !find_halves<kSpace != Space::kShared>(entry, op, addresses, kSize, kStep, offsets)) {
    return load_any_pattern<kSpace, T, kWords>(x, op);
  }
  GRIDLOCK_INVARIANT(resolves_alike(x, op, entry.data, of_each_lane(offsets, kStep)));
  const std::array<Plane*, 4> to =
      kWords == 1 ? std::array<Plane*, 4>{x.destination(op[0])} : destination_words(x, op, kWords);
  for (u32 half = 0; half < 2; ++half) {
    const std::byte* const first = entry.data + offsets[half];
    if (kSpace == Space::kGlobal && kIsRow) prefetch_beyond(first);
    for (u32 word = 0; word < kWords; ++word) {
      const Vector same = splat(read_extended<T>(first + 4 * word));
      for (u32 lane = 0; lane < kHalfWarp; lane += kVectorLanes)
        store(kIsRow ? read_row<T>(first + lane * kStep) : same, *to[word],
              half * kHalfWarp + lane);
    }
  }
}

template <Space kSpace, class T, u32 kWords>
void load_through_tlb(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  const Plane* const addresses = x.planes(op[kWords == 1 ? 1 : op.destinations]);
  const u32 span = addresses[0][kHalfWarp - 1] - addresses[0][0];
  if (x.active == kAllLanes && span == 0)
    return load_halves<kSpace, T, kWords, false>(x, op, addresses);
  if (x.active == kAllLanes && kWords == 1 && span == (kHalfWarp - 1) * sizeof(T))
    return load_halves<kSpace, T, kWords, true>(x, op, addresses);
  load_any_pattern<kSpace, T, kWords>(x, op);
}

// For a tile with padding, or one that is only partly written. `offsets` are the lowest load's.
HWY_NOINLINE bool reads_only_defined(const TlbEntry& entry, const isa::LoadingRow::Loads& loads,
                                     const Plane& offsets, u32 vector_lanes) {
  for (u32 lane = 0; lane < kWarpSize; lane += vector_lanes) {
    const u32 first = offsets[lane];
    const u32 length = *std::max_element(&offsets.lane[lane], offsets.lane + lane + vector_lanes) -
                       first + loads.size;
    if (entry.defined->all(first, loads.offsets.back() - loads.offsets[0] + length)) continue;
    for (const s32 offset : loads.offsets) {
      if (!entry.defined->all(first + (offset - loads.offsets[0]), length)) return false;
    }
  }
  return true;
}

HWY_INLINE bool place_cursor(const Execution& x, const isa::LoadingRow::Loads& loads,
                             u32 vector_lanes, isa::Cursor& cursor) {
  const Plane* const addresses = x.planes(loads.address);
  const s32 lowest = loads.offsets[0];
  const u32 displacement = loads.displacement + lowest, span = loads.offsets.back() - lowest;
  const TlbEntry entry = entry_for_shared(x, addresses[0][0] + displacement);
  if (entry.size < span + loads.size) return false;
  const Bounds<false> bounds(entry.start, entry.size - span, displacement, loads.size);
  Plane offsets;
  if (!bounds.holds_all(addresses, offsets)) return false;
  // The row's vectors are no wider than these.
  const Vector of_vector = splat(-vector_lanes);
  const auto firsts = hn::IndicesFromVec(Words(), hn::And(hn::Iota(Words(), 0), of_vector));
  Vector too_far = splat(0);
  for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes) {
    const Vector own = load(offsets, lane);
    const Vector words = hn::ShiftRight<2>(hn::Sub(own, hn::TableLookupLanes(own, firsts)));
    store(words, cursor.words, lane);
    too_far = hn::Or(too_far, hn::And(words, of_vector));
  }
  if (!all_equal(too_far, splat(0))) return false;
  for (u32 lane = 0; lane < kWarpSize; lane += vector_lanes) {
    const std::byte* const first = entry.data + (offsets[lane] - lowest);
    std::memcpy(&cursor.firsts[lane], &first, sizeof first);
  }
  return entry.defined == nullptr || entry.defined->complete() ||
         reads_only_defined(entry, loads, offsets, vector_lanes);
}

bool run_row(Execution& x, const isa::LoadingRow& row) {
  if (x.active != kAllLanes || !x.warp->spins.empty()) return false;
  std::array<isa::Cursor, isa::LoadingRow::kMostCursors> cursors;
  for (std::size_t i = 0; i < row.cursors.size(); ++i) {
    if (!place_cursor(x, row.cursors[i], row.vector_lanes, cursors[i])) return false;
  }
  row.run(x, cursors.data());
  return true;
}

template <Space kSpace>
constexpr std::array<Handler, kUnits> kLoads = {
    load_through_tlb<kSpace, u8, 1>,  load_through_tlb<kSpace, s8, 1>,
    load_through_tlb<kSpace, u16, 1>, load_through_tlb<kSpace, s16, 1>,
    load_through_tlb<kSpace, u32, 1>, load_through_tlb<kSpace, u32, 2>,
    load_through_tlb<kSpace, u32, 4>};

}  // namespace

TlbLoads tlb_loads() {
  return {kLoads<Space::kGlobal>, kLoads<Space::kShared>, kLoads<Space::kGeneric>, run_row};
}

}  // namespace gridlock::machine::port::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gridlock::machine::port {

const TlbLoads kTlbLoads = GRIDLOCK_HIGHWAY_VERSION(best_vector_level(), tlb_loads)();

}  // namespace gridlock::machine::port
#endif
