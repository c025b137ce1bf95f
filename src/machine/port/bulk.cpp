#include "machine/port/bulk.h"

#include "isa/addresses.h"
#include "machine/port/steps.h"
#include "machine/scheduler/spin.h"

namespace gridlock::machine::port {
namespace {

constexpr u32 kPageBytes = BulkAccess::kPageBytes;
// No array is larger than a descriptor can reach.
constexpr u32 kMaxPages = (kDescriptorAddressMask + 1) / kPageBytes;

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
    u32 lowest = ~0U, highest = 0;
    for (const u32 address : addresses) {
      lowest = std::min(lowest, address - start_);
      highest = std::max(highest, address - start_);
    }
    if (u64{highest} + kChunkBytes > allocation_->size) {
      resolve_chunk(x, actor, start_ + highest + shift, first);  // which reports it
      return false;
    }
    first_page_ = lowest / kPageBytes;
    page_count_ = highest / kPageBytes + 1 - first_page_;
    std::fill_n(pages_.begin(), page_count_, 0);
    // Neighbours mostly share a page, whose bits then stay in a register.
    u32 page = 0;
    u64 bits = 0;
    for (const u32 address : addresses) {
      const u32 chunk = (address - start_) / kChunkBytes, own = chunk / 64 - first_page_;
      if (own != page) pages_[std::exchange(page, own)] |= std::exchange(bits, 0);
      bits |= u64{1} << chunk % 64;
    }
    pages_[page] |= bits;
    x.work += addresses.size() / kWarpSize;
    x.notify(
        &Observer::on_bulk_access,
        BulkAccess{actor, allocation_, owner_, warps, first_page_, {pages_.data(), page_count_}});
    return true;
  }

  std::byte* at(u32 address) const { return allocation_->data + (address - start_); }
  MemoryPlace place(u32 address) const { return {allocation_, owner_, address - start_}; }

  bool is_defined() const {
    bool defined = true;
    for_each_range(
        [&](u32 offset, u32 length) { defined &= allocation_->defined.all(offset, length); },
        [&](u32 page) { return !is_page_defined(page); });
    return defined;
  }

  void mark_defined() const {
    for_each_range(
        [&](u32 offset, u32 length) { allocation_->defined.define_unshared(offset, length); },
        [&](u32 page) { return !is_page_defined(page); });
    allocation_->defined.settle();
  }

 private:
  static bool resolve_chunk(Execution& x, const Actor& actor, u32 address, Access& access) {
    const Plane plane = broadcast(address);
    Addresses addresses{&plane, 0, static_cast<u32>(actor.site - x.sites), kChunkBytes,
                        lane_bit(first_lane(actor.lanes))};
    return resolve(x, addresses, access);
  }

  bool is_page_defined(u32 page) const {
    const u64 offset = page * kPageBytes;
    return allocation_->defined.all(offset, std::min<u64>(kPageBytes, allocation_->size - offset));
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

// Calls visit(access, addresses) for the copy's global memory, spread over the lanes. `addresses`
// has each lane's place in shared memory.
template <class Visit>
void for_each_stretch(Execution& x, const BulkCopy& copy, u32 site, Visit visit) {
  const auto reach = [&](const Result<u64>& global, u32 size, LaneMask lanes, const u32* shared) {
    for_each_access(x, {global.planes, 0, site, size, lanes}, [&](Access& access) {
      access.issuer = copy.lane;
      visit(access, shared);
    });
  };
  for (u32 first = 0; first < copy.pieces.size(); first += kWarpSize) {
    const std::span pieces = std::span(copy.pieces).subspan(first);
    Result<u64> global{};
    LaneMask whole = 0, partial = 0;
    for (u32 lane = 0; lane < std::min<std::size_t>(pieces.size(), kWarpSize); ++lane) {
      global.set(lane, pieces[lane].address);
      whole |= LaneMask{pieces[lane].bytes == kChunkBytes} << lane;
      partial |= LaneMask{pieces[lane].bytes % kChunkBytes != 0} << lane;
    }
    reach(global, kChunkBytes, whole, &copy.chunks[first]);
    for (const u32 piece : lanes_of(partial)) {
      Plane shared;
      for (u32 lane = 0; lane < kWarpSize; ++lane) {
        global.set(lane, pieces[piece].address + lane * copy.element_bytes);
        shared[lane] = copy.chunks[first + piece] + lane * copy.element_bytes;
      }
      reach(global, copy.element_bytes, lanes_from(0, pieces[piece].bytes / copy.element_bytes),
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
  std::vector<Tile> tiles;
  for (const u32 shift : blocks) {
    Tile& tile = tiles.emplace_back();
    if (!tile.reach(x, x.actor(op.site, lane_bit(copy.lane)), 1, copy.chunks, shift)) return;
    tile.mark_defined();
    for (u32 i = 0; i < copy.chunks.size(); ++i) {
      if (copy.pieces[i].bytes != kChunkBytes)
        std::memcpy(tile.at(copy.chunks[i]), copy.fill.data(), kChunkBytes);
    }
  }
  for_each_stretch(x, copy, copy.read_site, [&](const Access& access, const u32* shared) {
    announce_load(x, access);
    const bool is_defined = x.listeners.values == nullptr || all_defined(access);
    for (const Tile& tile : tiles) {
      for (const u32 lane : lanes_of(access.lanes))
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
  for (BulkCopy::Piece& piece : copy.pieces) {
    if (piece.bytes % kChunkBytes == 0) continue;
    const memory::Allocation* const memory = x.context->memory.find(piece.address);
    if (memory != nullptr && piece.address - memory->address + kChunkBytes <= memory->size)
      piece.bytes = kChunkBytes;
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
  for (u32 i = 0; i < addresses.size(); ++i)
    std::memcpy(&chunks[i], tile.at(addresses[i]), kChunkBytes);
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
