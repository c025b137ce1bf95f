#include "machine/port/bulk.h"

#include "base/vectorized.h"
#include "isa/addresses.h"
#include "machine/port/requests.h"
#include "machine/port/steps.h"
#include "machine/scheduler/spin.h"

namespace gridlock::machine::port {
namespace {

constexpr u32 kPageBytes = BulkAccess::kPageBytes;
// No array is larger than a descriptor can reach.
constexpr u32 kMaxPages = (kDescriptorAddressMask + 1) / kPageBytes;

GRIDLOCK_VECTORIZED std::pair<u32, u32> bounds_of(std::span<const u32> addresses, u32 start) {
  u32 lowest = ~0U, highest = 0;
#pragma omp simd reduction(min : lowest) reduction(max : highest)
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    const u32 offset = addresses[i] - start;
    lowest = offset < lowest ? offset : lowest;
    highest = offset > highest ? offset : highest;
  }
  return {lowest, highest};
}

// One bit for each chunk from `start` on. Neighbours mostly share a page.
GRIDLOCK_VECTORIZED void set_bits(std::span<const u32> addresses, u32 start, u64* pages) {
  constexpr u32 kGroup = 16;
  while (!addresses.empty()) {
    const std::span group = addresses.first(std::min<std::size_t>(addresses.size(), kGroup));
    addresses = addresses.subspan(group.size());
    if (group.size() == kGroup) {
      u32 low = 0, high = 0, differing = 0;
#pragma omp simd reduction(| : low, high, differing)
      for (u32 i = 0; i < kGroup; ++i) {
        const u32 chunk = (group[i] - start) / kChunkBytes, is_high = chunk / 32 % 2;
        low |= (is_high ^ 1) << chunk % 32;
        high |= is_high << chunk % 32;
        differing |= (group[i] - start) ^ (group[0] - start);
      }
      if (differing < kPageBytes) {
        pages[(group[0] - start) / kPageBytes] |= u64{high} << 32 | low;
        continue;
      }
    }
    for (const u32 address : group)
      pages[(address - start) / kPageBytes] |= u64{1} << (address - start) / kChunkBytes % 64;
  }
}

// Some chunks of one array.
class Tile {
 public:
  // Tells the observers of them, in the block that `shift` leads to. False after a fault.
  bool reach(Execution& x, const Actor& actor, u32 warps, std::span<const u32> addresses,
             u32 shift = 0) {
    Access first;
    if (addresses.empty() || !resolve_chunk(x, actor, addresses[0] + shift, first)) return false;
    allocation_ = first.allocation;
    owner_ = first.owner;
    start_ = addresses[0] - first.offset(first_lane(actor.lanes));
    const auto [lowest, highest] = bounds_of(addresses, start_);
    if (u64{highest} + kChunkBytes > allocation_->size) {
      resolve_chunk(x, actor, start_ + highest + shift, first);  // which reports it
      return false;
    }
    first_page_ = lowest / kPageBytes;
    page_count_ = highest / kPageBytes + 1 - first_page_;
    std::fill_n(pages_.begin(), page_count_, 0);
    set_bits(addresses, start_ + first_page_ * kPageBytes, pages_.data());
    x.work += addresses.size() / kWarpSize;
    x.notify(
        &Observer::on_bulk_access,
        BulkAccess{actor, allocation_, owner_, warps, first_page_, {pages_.data(), page_count_}});
    return true;
  }

  std::byte* at(u32 address) const { return allocation_->data + (address - start_); }
  void gather(std::span<const u32> addresses, Chunk* chunks) const {
    const std::byte* const data = allocation_->data;
    const u32 start = start_;
    for (const u32 address : addresses)
      std::memcpy(chunks++, data + (address - start), kChunkBytes);
  }
  // From a whole warp's chunks of global memory.
  void scatter(const Access& from, const u32* addresses) const {
    std::byte* const data = allocation_->data;
    const std::byte* const source = from.data;
    const u32 start = start_;
    for (u32 lane = 0; lane < kWarpSize; ++lane)
      std::memcpy(data + (addresses[lane] - start), source + from.offsets[lane], kChunkBytes);
  }
  MemoryPlace place(u32 address) const { return {allocation_, owner_, address - start_}; }

  bool is_defined() const {
    if (are_pages_defined(first_page_, page_count_)) return true;
    bool defined = true;
    for_each_range(
        [&](u32 offset, u32 length) { defined &= allocation_->defined.all(offset, length); },
        [&](u32 page) { return !are_pages_defined(page, 1); });
    return defined;
  }

  void mark_defined() const {
    for_each_range(
        [&](u32 offset, u32 length) { allocation_->defined.define_unshared(offset, length); },
        [&](u32 page) { return !are_pages_defined(page, 1); });
    allocation_->defined.settle();
  }

 private:
  static bool resolve_chunk(Execution& x, const Actor& actor, u32 address, Access& access) {
    const Plane plane = broadcast(address);
    Addresses addresses{&plane, 0, static_cast<u32>(actor.site - x.sites), kChunkBytes,
                        lane_bit(first_lane(actor.lanes))};
    return resolve(x, addresses, access);
  }

  bool are_pages_defined(u32 first, u32 count) const {
    const u64 offset = first * kPageBytes;
    return allocation_->defined.all(offset,
                                    std::min<u64>(count * kPageBytes, allocation_->size - offset));
  }

  template <class Visit, class Test>
  void for_each_range(Visit visit, Test wants_page) const {
    for (u32 i = 0; i < page_count_; ++i) {
      if (pages_[i] == 0 || !wants_page(first_page_ + i)) continue;
      for (u64 bits = pages_[i]; bits != 0; bits &= bits + (bits & -bits)) {
        const u32 first = std::countr_zero(bits);
        visit((first_page_ + i) * kPageBytes + first * kChunkBytes,
              std::countr_one(bits >> first) * kChunkBytes);
      }
    }
  }

  memory::Allocation* allocation_ = nullptr;
  Block* owner_ = nullptr;
  u32 start_ = 0;  // of the array, as the addresses have it
  u32 first_page_ = 0;
  u32 page_count_ = 0;
  std::array<u64, kMaxPages> pages_;
};

// Gives each lane one chunk's place in global memory. Returns those whose chunks are whole.
GRIDLOCK_VECTORIZED LaneMask spread(const BulkCopy& copy, u32 first, Result<u64>& global) {
  const u32 count = std::min<u32>(copy.global.size() - first, kWarpSize);
  const u64* const addresses = &copy.global[first];
  const u32* const bytes = &copy.bytes[first];
  LaneMask whole = 0;
#pragma omp simd reduction(| : whole)
  for (u32 lane = 0; lane < count; ++lane) {
    global.set(lane, addresses[lane]);
    whole |= LaneMask{bytes[lane] == kChunkBytes} << lane;
  }
  return whole;
}

// Calls visit(access, addresses) for the copy's global memory, spread over the lanes. `addresses`
// has each lane's place in shared memory.
template <class Visit>
void for_each_stretch(Execution& x, const BulkCopy& copy, u32 site, Visit visit) {
  const auto reach = [&](const Result<u64>& global, u32 size, LaneMask lanes, const u32* shared) {
    for_each_access(x, {global.planes, 0, site, size, lanes}, [&](Access& access) {
      access.issuer = copy.lane;
      if (may_go_ahead(x, access)) visit(access, shared);
    });
  };
  for (u32 first = 0; first < copy.global.size(); first += kWarpSize) {
    Result<u64> global{};
    const LaneMask whole = spread(copy, first, global);
    reach(global, kChunkBytes, whole, &copy.chunks[first]);
    const u32 count = std::min<u32>(copy.global.size() - first, kWarpSize);
    for (const u32 other : lanes_of(lanes_from(0, count) & ~whole)) {
      const u32 i = first + other;
      if (copy.bytes[i] == 0) continue;
      Plane shared;
      for (u32 lane = 0; lane < kWarpSize; ++lane) {
        global.set(lane, copy.global[i] + lane * copy.element_bytes);
        shared[lane] = copy.chunks[i] + lane * copy.element_bytes;
      }
      reach(global, copy.element_bytes, lanes_from(0, copy.bytes[i] / copy.element_bytes),
            shared.lane);
    }
  }
}

void move(const BulkCopy& copy, std::byte* to, const std::byte* from, u32 bytes) {
  if (copy.merge) [[unlikely]]
    return copy.merge(to, from, bytes);
  if (bytes == kChunkBytes) [[likely]] {
    std::memmove(to, from, kChunkBytes);
  } else {
    std::memmove(to, from, bytes);
  }
}

// The rows of a box lie too far apart for the CPU to foresee them.
void prefetch(const Execution& x, const BulkCopy& copy) {
  const memory::Allocation* const memory =
      x.context->memory.find(copy.global.empty() ? 0 : copy.global[0]);
  if (memory == nullptr) return;
  constexpr u32 kChunksOfCacheLine = 4;
  for (u32 i = 0; i < copy.global.size(); i += kChunksOfCacheLine) {
    const u64 offset = copy.global[i] - memory->address;
    if (offset < memory->size) __builtin_prefetch(memory->data + offset, 0, 2);
  }
}

MemoryPlace place_of(const Access& access, u32 lane) {
  return {access.allocation, access.owner, access.offset(lane)};
}

// Some of the source's bytes may be undefined. The destination's are marked as defined so far.
void hand_on_undefined(Execution& x, const Op& op, const BulkCopy& copy, MemoryPlace to,
                       MemoryPlace from, u32 bytes) {
  if (from.allocation->defined.all(from.offset, bytes)) return;
  const LaneMask issuer = lane_bit(copy.lane);
  if (x.sites[op.site].kind == Site::Kind::kAtomic)
    return x.listeners.values->on_bulk_use(x, x.actor(copy.read_site, issuer), from, bytes);
  x.listeners.values->on_copy(x, x.actor(op.site, issuer), to, from, bytes);
}

// A reduction computes with what its destination held.
void use_destination(Execution& x, const Op& op, const BulkCopy& copy, MemoryPlace to, u32 bytes) {
  if (x.listeners.values != nullptr && !to.allocation->defined.all(to.offset, bytes))
    x.listeners.values->on_bulk_use(x, x.actor(op.site, lane_bit(copy.lane)), to, bytes);
}

}  // namespace

void load_in_bulk(Execution& x, const Op& op, const BulkCopy& copy, std::span<const u32> blocks) {
  note_effect(*x.warp, lane_bit(copy.lane));
  prefetch(x, copy);
  std::vector<Tile> tiles;
  for (const u32 shift : blocks) {
    Tile& tile = tiles.emplace_back();
    if (!tile.reach(x, x.actor(op.site, lane_bit(copy.lane)), 1, copy.chunks, shift)) return;
    tile.mark_defined();
    for (u32 i = 0; i < copy.bytes.size(); ++i) {
      if (copy.bytes[i] != kChunkBytes)
        std::memcpy(tile.at(copy.chunks[i]), copy.fill.data(), kChunkBytes);
    }
  }
  for_each_stretch(x, copy, copy.read_site, [&](const Access& access, const u32* shared) {
    announce_load(x, access);
    const bool is_defined = x.listeners.values == nullptr || all_defined(access);
    for (const Tile& tile : tiles) {
      const bool is_plain = access.lanes == kAllLanes && access.size == kChunkBytes && !copy.merge;
      if (is_plain) tile.scatter(access, shared);
      for (const u32 lane : lanes_of(is_plain ? 0 : access.lanes))
        move(copy, tile.at(shared[lane]), access.data + access.offsets[lane], access.size);
      for (const u32 lane : lanes_of(is_defined ? 0 : access.lanes))
        hand_on_undefined(x, op, copy, tile.place(shared[lane]), place_of(access, lane),
                          access.size);
    }
  });
}

void store_in_bulk(Execution& x, const Op& op, BulkCopy& copy) {
  // An H100 stores whole chunks, also past the end of a tensor's row. CUDA's manual does not say
  // so, and so that is no fault where it would leave the allocation.
  for (u32 i = 0; i < copy.bytes.size(); ++i) {
    if (copy.bytes[i] % kChunkBytes == 0) continue;
    const memory::Allocation* const memory = x.context->memory.find(copy.global[i]);
    if (memory != nullptr && copy.global[i] - memory->address + kChunkBytes <= memory->size)
      copy.bytes[i] = kChunkBytes;
  }
  const bool reduces = x.sites[op.site].kind == Site::Kind::kAtomic;
  if (reduces && !x.may_see_other_blocks()) return;
  note_effect(*x.warp, lane_bit(copy.lane));
  Tile tile;
  if (!tile.reach(x, x.actor(copy.read_site, lane_bit(copy.lane)), 1, copy.chunks)) return;
  const bool is_defined = x.listeners.values == nullptr || tile.is_defined();
  for_each_stretch(x, copy, op.site, [&](Access& access, const u32* shared) {
    announce_write(x, op, access);
    save_for_undo(x, access);
    for (const u32 lane : lanes_of(access.lanes)) {
      if (reduces) use_destination(x, op, copy, place_of(access, lane), access.size);
      move(copy, access.data + access.offsets[lane], tile.at(shared[lane]), access.size);
    }
    write_through_l1(x, access);
    mark_defined(access);
    for (const u32 lane : lanes_of(is_defined ? 0 : access.lanes))
      hand_on_undefined(x, op, copy, place_of(access, lane), tile.place(shared[lane]), access.size);
  });
}

void copy_chunks(Execution& x, const Op& op, const BulkCopy& copy, std::span<const u32> to) {
  const LaneMask issuer = lane_bit(copy.lane);
  note_effect(*x.warp, issuer);
  Tile source, target;
  if (!source.reach(x, x.actor(copy.read_site, issuer), 1, copy.chunks) ||
      !target.reach(x, x.actor(op.site, issuer), 1, to)) {
    return;
  }
  for (u32 i = 0; i < to.size(); ++i) {
    if (copy.merge) use_destination(x, op, copy, target.place(to[i]), kChunkBytes);
    move(copy, target.at(to[i]), source.at(copy.chunks[i]), kChunkBytes);
  }
  target.mark_defined();
  for (u32 i = 0; i < to.size() && x.listeners.values != nullptr; ++i)
    hand_on_undefined(x, op, copy, target.place(to[i]), source.place(copy.chunks[i]), kChunkBytes);
}

bool load_map(Execution& x, u32 site, u32 lane, u64 address, std::span<std::byte> map) {
  Result<u64> global;
  for (u32 i = 0; i < kWarpSize; ++i) global.set(i, address + i * kChunkBytes);
  const Addresses pieces{global.planes, 0, site, kChunkBytes,
                         lanes_from(0, map.size() / kChunkBytes)};
  return 0 == for_each_access(x, pieces, [&](Access& access) {
           access.issuer = lane;
           if (access.allocation != nullptr) announce_load(x, access);
           for (const u32 i : lanes_of(access.lanes))
             std::memcpy(&map[i * kChunkBytes], access.data + access.offsets[i], kChunkBytes);
         });
}

std::optional<MemoryPlace> load_chunks(Execution& x, const Actor& actor, u32 warps,
                                       std::span<const u32> addresses, Chunk* chunks,
                                       std::vector<Chunk>& with_ones) {
  Tile tile;
  if (!tile.reach(x, actor, warps, addresses)) {
    std::fill_n(chunks, addresses.size(), Chunk{});
    return std::nullopt;
  }
  tile.gather(addresses, chunks);
  if (x.listeners.values == nullptr || tile.is_defined()) return std::nullopt;
  std::optional<MemoryPlace> first;
  with_ones.assign(chunks, chunks + addresses.size());
  for (u32 i = 0; i < addresses.size(); ++i) {
    const MemoryPlace chunk = tile.place(addresses[i]);
    if (chunk.allocation->defined.all(chunk.offset, kChunkBytes)) continue;
    for (u32 at = 0; at < kChunkBytes; ++at) {
      if (chunk.allocation->defined.all(chunk.offset + at, 1)) continue;
      if (!first) first = tile.place(addresses[i] + at);
      chunks[i][at] = std::byte{0};
      with_ones[i][at] = ~std::byte{0};
    }
  }
  return first;
}

void use_undefined_factor(Execution& x, const Op& op, MemoryPlace byte) {
  x.listeners.values->on_undefined_factor(x, op, byte);
}

}  // namespace gridlock::machine::port
