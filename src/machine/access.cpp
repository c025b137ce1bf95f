#include "machine/access.h"

#include "isa/addresses.h"
#include "machine/offsets.h"

namespace gridlock::machine {
namespace {

using memory::Allocation;
using ptx::Space;
using simd::kChunks;
using simd::kWidth;
using simd::Vector;

// Offsets have 32 bits, so a larger allocation is seen through windows of this size.
constexpr u64 kWindowBytes = u64{1} << 31;

// The memory that an address was meant for.
struct Region {
  Space space = Space::kGlobal;
  u64 start = 0;
  u64 size = 0;  // 0 if nothing there can be reached
};

Space space_of(u64 generic) {
  switch (generic >> 32) {
    case kSharedWindow:
      return Space::kShared;
    case kLocalWindow:
      return Space::kLocal;
    case kParameterWindow:
      return Space::kParam;
    default:
      return Space::kGlobal;
  }
}

bool allows(const Allocation& allocation, const Site& site) {
  return allocation.restriction == Allocation::Restriction::kNone ||
         (allocation.restriction != Allocation::Restriction::kMapped &&
          site.kind == Site::Kind::kLoad);
}

inline Region global_region(Execution& x, u64 address, Access& access) {
  Allocation*& recent = x.recent[access.site_id % x.recent.size()];
  if (recent == nullptr || address - recent->address >= recent->size || recent->freed)
      [[unlikely]] {
    recent = x.stage->memory.find(address);
    if (recent == nullptr) recent = x.stage->memory.nearest(address);
    if (recent == nullptr || recent->freed || address < recent->address) return {};
  }
  access.allocation = recent;
  if (!allows(*recent, *access.site)) [[unlikely]]
    return {};
  access.base = std::min(address - recent->address, recent->size) / kWindowBytes * kWindowBytes;
  access.data = recent->data + access.base;
  return {Space::kGlobal, recent->address + access.base,
          std::min(recent->size - access.base, kWindowBytes)};
}

inline Region shared_region(Execution& x, u64 address, Access& access) {
  if (x.block->shared.empty()) return {Space::kShared};
  const u32 within = address & kSharedAddressMask;
  const u32 rank = static_cast<u32>(address) >> kSharedAddressBits;
  access.owner = x.block;
  if (rank != 0) [[unlikely]] {
    const std::vector<Block*>& peers = x.block->cluster->blocks;
    if (rank > peers.size()) return {Space::kShared};
    access.owner = peers[rank - 1];
  }
  Allocation& array = access.owner->shared[x.grid->nearest_array[within >> Grid::kSharedPageBits]];
  access.allocation = &array;
  access.data = array.data;
  return {Space::kShared, address - within + array.address,
          access.owner->live_warps != 0 ? array.size : 0};
}

Region private_region(Execution& x, Space space, u64 address, Access& access) {
  const u64 start = in_window(address >> 32, kFirstPrivateAddress);
  if (space == Space::kLocal) {
    access.data = reinterpret_cast<std::byte*>(x.warp->local.data());
    return {space, start, x.local_base() + x.routine().local_bytes};
  }
  access.data = const_cast<std::byte*>(x.grid->arguments.data());  // loads only, by the size
  return {space, start, access.site->kind == Site::Kind::kLoad ? x.grid->arguments.size() : 0};
}

// As all_within, but lane by lane, and across multiples of 4 GiB.
[[gnu::noinline]] LaneMask lanes_within(const Addresses& addresses, bool narrow, u64 start,
                                        u64 length, Plane& offsets) {
  const u64 origin = start - addresses.offset;
  const auto low = static_cast<u32>(origin), high = static_cast<u32>(origin >> 32);
  const auto limit = static_cast<u32>(length - addresses.size);
  LaneMask valid = 0;
  for (u32 i = 0; i < kChunks; ++i) {
    const Vector own = simd::chunks(addresses.planes[0])[i];
    const Vector offset = simd::chunks(offsets)[i] = own - low;
    Vector wrong = (offset + static_cast<u32>(start)) & (addresses.size - 1);
    if (!narrow) {
      wrong |= simd::chunks(addresses.planes[1])[i] - high + reinterpret_cast<Vector>(own < low);
    }
    valid |= simd::bits((wrong == 0) & (offset <= limit)) << kWidth * i;
  }
  return valid;
}

[[gnu::cold]] void report_fault(Execution& x, const Addresses& addresses, const Access& access,
                                const Region& region, u64 address) {
  const auto offset = static_cast<s64>(address - region.start);
  Fault fault{Fault::Kind::kOutOfBounds, x.place(addresses.site, first_lane(addresses.lanes))};
  fault.subject = {.offset = static_cast<s64>(address), .size = addresses.size};
  bool is_wild = false;
  if (region.space == Space::kGlobal) {
    const Allocation* const nearest = x.stage->memory.nearest(address);
    is_wild = nearest == nullptr;
    if (!is_wild) {
      fault.subject = Subject::in(*nearest, address - nearest->address, addresses.size);
      if (!allows(*nearest, *access.site)) fault.kind = Fault::Kind::kRestricted;
      if (nearest->freed) fault.kind = Fault::Kind::kFreed;
    }
  } else if (access.allocation != nullptr) {
    fault.subject = Subject::in(*access.allocation, offset, addresses.size);
    if (access.owner->live_warps == 0) fault.kind = Fault::Kind::kExitedBlock;
  } else if (region.space != Space::kShared) {
    fault.subject.kind =
        region.space == Space::kLocal ? Subject::Kind::kLocal : Subject::Kind::kParameter;
    fault.subject.offset = offset;
  }
  const bool misaligned = !is_wild && address % addresses.size != 0;
  if (misaligned && static_cast<u64>(offset) < region.size) fault.kind = Fault::Kind::kMisaligned;
  x.outcome.faults.add(fault);
  // A GPU goes on after a small overrun, and so do we: there may be more to find.
  if (is_wild) throw LaunchEnds{Ending::kIllegalAddress};
  if (misaligned) throw LaunchEnds{Ending::kMisalignedAddress};
}

}  // namespace

bool resolve(Execution& x, Addresses& addresses, Access& access) {
  const Site& site = x.sites[addresses.site];
  const u32 lead = first_lane(addresses.lanes), size = addresses.size;
  const bool narrow = site.space == Space::kShared || site.space == Space::kLocal;
  const u64 address = narrow ? static_cast<u32>(addresses.planes[0][lead] + addresses.offset)
                             : Source<u64>{addresses.planes}[lead] + addresses.offset;
  static_cast<Actor&>(access) = x.actor(addresses.site, 0);
  access.allocation = nullptr;
  access.owner = nullptr;
  access.base = 0;
  const Space space = site.space == Space::kGeneric ? space_of(address) : site.space;
  const Region region = space == Space::kGlobal   ? global_region(x, address, access)
                        : space == Space::kShared ? shared_region(x, address, access)
                                                  : private_region(x, space, address, access);
  // An atomic on a byte works on the aligned word around it, which may end past the allocation.
  const bool whole_words = site.strong() && site.kind != Site::Kind::kStore && size <= 4;
  const u64 reach = whole_words ? round_up(region.size, 4) : region.size;

  LaneMask valid = kAllLanes;
  if (!(narrow ? all_within<false>(addresses.planes, addresses.offset, size, region.start, reach,
                                   access.offsets)
               : all_within<true>(addresses.planes, addresses.offset, size, region.start, reach,
                                  access.offsets))) {
    valid = lanes_within(addresses, narrow, region.start, reach, access.offsets);
  }
  Vector* const offsets = simd::chunks(access.offsets);
  if (!has_lane(valid, lead) || reach < size) [[unlikely]] {
    report_fault(x, addresses, access, region, address);
    addresses.lanes &= ~lane_bit(lead);
    return false;
  }
  const LaneMask lanes = addresses.lanes & valid;
  addresses.lanes &= ~lanes;

  u32 step = size;
  access.word_stride = 4;
  if (lanes != kAllLanes) {
    const Vector first = simd::splat(address - region.start);
    for (u32 i = 0; i < kChunks; ++i) {
      offsets[i] = simd::select(lanes >> kWidth * i, offsets[i], first);
    }
  }
  if (space == Space::kLocal) {
    constexpr Vector kColumns = {0, 4, 8, 12, 16, 20, 24, 28};
    step = 4;
    access.word_stride = sizeof(Plane);
    for (u32 i = 0; i < kChunks; ++i) {
      offsets[i] = offsets[i] / 4 * u32{sizeof(Plane)} + offsets[i] % 4 + kColumns + 4 * kWidth * i;
    }
  }
  Vector distances[kChunks];
  for (u32 i = 0; i < kChunks; ++i) {
    distances[i] = offsets[i] - simd::neighbours(offsets[i == 0 ? 0 : i - 1], offsets[i]);
  }
  const LaneMask follows = simd::lanes_holding(distances, step);
  const LaneMask repeats = simd::lanes_holding(distances, 0);
  access.lanes = lanes;
  access.follows = follows & lanes & lanes << 1;
  access.repeats = repeats & lanes & lanes << 1;
  access.writes = site.kind == Site::Kind::kLoad ? 0 : lanes;
  access.size = size;
  access.issuer = Access::kOwnLanes;
  access.op = nullptr;
  return true;
}

namespace {

template <class T>
u32 read_extended(const std::byte* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return static_cast<u32>(static_cast<s32>(value));
}

bool is_scattered(const Access& access) {
  return std::popcount(access.lanes & ~access.follows & ~access.repeats) > 4;
}

// Whether all lanes of a chunk but its first are in the mask.
bool fills_chunk(LaneMask mask, u32 chunk) { return (mask >> kWidth * chunk & 0xFE) == 0xFE; }

// The lanes whose words lie side by side in memory.
template <class T>
LaneMask adjacent_words(const Access& access) {
  return sizeof(T) == 4 && (access.size == 4 || access.word_stride != 4) ? access.follows : 0;
}

}  // namespace

template <class T>
void gather(Plane& to, const Access& access, const std::byte* data) {
  const LaneMask adjacent = adjacent_words<T>(access), repeats = access.repeats;
  for (u32 i = 0; i < kChunks; ++i) {
    const u32* const offsets = &access.offsets.lane[kWidth * i];
    const auto at = [&](u32 lane) { return read_extended<T>(data + offsets[lane]); };
    Vector chunk;
    if (fills_chunk(adjacent, i)) {
      std::memcpy(&chunk, data + offsets[0], sizeof chunk);
    } else if (fills_chunk(repeats, i)) {
      chunk = simd::splat(at(0));
    } else {
      chunk = Vector{at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)};
    }
    simd::chunks(to)[i] = chunk;
  }
}

template <class T>
void scatter(const Plane& from, const Access& access, std::byte* data) {
  const LaneMask adjacent = adjacent_words<T>(access), lanes = access.lanes;
  for (u32 i = 0; i < kChunks; ++i) {
    if (fills_chunk(adjacent, i)) {
      std::memcpy(data + access.offsets[kWidth * i], &simd::chunks(from)[i], sizeof(Vector));
      continue;
    }
    for (const u32 lane : lanes_of(lanes & 0xFFU << kWidth * i)) {
      const auto value = static_cast<T>(from[lane]);
      std::memcpy(data + access.offsets[lane], &value, sizeof value);
    }
  }
}

template void gather<u8>(Plane&, const Access&, const std::byte*);
template void gather<s8>(Plane&, const Access&, const std::byte*);
template void gather<u16>(Plane&, const Access&, const std::byte*);
template void gather<s16>(Plane&, const Access&, const std::byte*);
template void gather<u32>(Plane&, const Access&, const std::byte*);
template void scatter<u8>(const Plane&, const Access&, std::byte*);
template void scatter<u16>(const Plane&, const Access&, std::byte*);
template void scatter<u32>(const Plane&, const Access&, std::byte*);

void clear_destinations(Execution& x, const Op& op, LaneMask lanes) {
  for (u32 operand = 0; operand < op.destinations; ++operand) {
    for (u32 plane = 0; plane < x.program->planes_of(op, operand); ++plane) {
      blend(x.destination(op[operand])[plane], {}, lanes);
    }
  }
}

void prepare_write(Execution& x, const Op& op, const Access& access) {
  const std::vector<CallFrame>& calls = x.group->calls;
  const u32 pc = calls.empty() ? &op - x.program->ops.data() : calls[0].call;
  Plane& latest = x.warp->last_store;
  latest = x.active == kAllLanes ? broadcast(pc) : simd::select(~x.active, latest, pc);
  if (access.owner != nullptr) return;
  const auto save = [&](u64 offset, u32 length) {
    x.stage->undo.save(*access.allocation, offset);
    x.stage->undo.save(*access.allocation, std::min(offset + length, access.allocation->size) - 1);
  };
  if (is_scattered(access)) {
    const auto [first, last] = extent(access.offsets);
    if (last - first + access.size <= memory::UndoLog::kPageBytes) {
      return save(access.base + first, last - first + access.size);
    }
  }
  access.for_each_range(save);
}

bool all_defined(const Access& access) {
  const memory::DefinedBytes& defined = access.allocation->defined;
  return defined.complete() || all_defined(defined, access.offsets, access.size, access.base);
}

void mark_defined(const Access& access) {
  memory::DefinedBytes& defined = access.allocation->defined;
  if (defined.complete() || (is_scattered(access) && all_defined(access))) return;
  if (access.owner == nullptr) {
    access.for_each_range([&](u64 offset, u32 length) { defined.define(offset, length); });
  } else {
    access.for_each_range([&](u64 offset, u32 length) { defined.define_unshared(offset, length); });
    defined.settle();
  }
}

LaneBytes stored_bytes(const Access& access, u32 lane) {
  LaneBytes bytes{};
  const u32 element = access.site->element_size;
  for (u32 at = 0; at < access.size; at += std::min(element, 4U)) {
    const Plane* const planes = access.registers->planes((*access.op)[1 + at / element]);
    std::memcpy(&bytes[at], &planes[at % element / 4].lane[lane], std::min(element, 4U));
  }
  return bytes;
}

}  // namespace gridlock::machine
