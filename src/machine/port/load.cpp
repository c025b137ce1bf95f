// The port's slow path for reads.
#include "machine/port/local_words.h"
#include "machine/port/ordering.h"
#include "machine/port/requests.h"
#include "machine/port/steps.h"
#include "machine/port/tlb_loads.h"
#include "machine/scheduler/spin.h"

namespace gridlock::machine::port {
namespace {

Unit unit_of_element(const Site& site) {
  if (site.element_size >= 4) return Unit::kWord;
  if (site.element_size == 2) return ptx::is_signed(site.type) ? Unit::kS16 : Unit::kU16;
  return ptx::is_signed(site.type) ? Unit::kS8 : Unit::kU8;
}

// Nothing for a vector of small elements, which is read element by element.
std::optional<Unit> unit_of_value(const Site& site) {
  if (site.size <= 4 && site.size == site.element_size) return unit_of_element(site);
  if (site.element_size < 4) return std::nullopt;
  return site.size == 8 ? Unit::kTwoWords : Unit::kFourWords;
}

void gather(Unit unit, const Access& access, const std::byte* data, std::span<Plane* const> to,
            bool whole) {
  const Gather read = kVectorAccess.gather[static_cast<u32>(unit)];
  if (whole) return read(data, access.offsets, to.data());
  Plane loaded[4];
  Plane* const into[] = {&loaded[0], &loaded[1], &loaded[2], &loaded[3]};
  read(data, access.offsets, into);
  for (u32 word = 0; word < to.size(); ++word) blend(*to[word], loaded[word], access.lanes);
}

void read_into_registers(Execution& x, const Op& op, const Access& access) {
  const bool whole = access.lanes == x.warp->live;
  if (const auto unit = unit_of_value(*access.site); unit && access.word_stride == 4) {
    const u32 words = (access.size + 3) / 4;
    return gather(*unit, access, access.data, {destination_words(x, op, words).data(), words},
                  whole);
  }
  const Unit unit = unit_of_element(*access.site);
  for_each_piece(access, [&](u32 operand, u32 plane, u32 displaced) {
    Plane* const to = x.destination(op[operand]) + plane;
    gather(unit, access, access.data + displaced, {&to, 1}, whole);
  });
}

// Reads each lane's bytes, from the L1 if the load uses it, and returns an access to those copies.
[[gnu::noinline]] Access read_through_l1(Execution& x, const Access& access, std::byte* copies) {
  const Site& site = *access.site;
  L1Cache& l1 = x.port.l1[x.block->sm];
  const bool cached = !site.bypasses_l1 && (!site.strong() || site.scope == Scope::kBlock);
  Access copied = access;
  copied.data = copies;
  copied.offsets = {};
  copied.follows = copied.repeats = 0;
  x.port.hit_l1 = cached;
  for (const u32 lane : lanes_of(access.lanes)) {
    copied.offsets[lane] = lane * kMostLaneBytes;
    std::byte* const copy = copies + copied.offsets[lane];
    const std::byte* const in_memory = access.data + access.offsets[lane];
    if (!cached) {
      l1.drop_line(access.allocation->address + access.offset(lane));
      std::memcpy(copy, in_memory, access.size);
      continue;
    }
    x.port.hit_l1 &= l1.load(*access.allocation, access.offset(lane), access.size,
                             x.context->gpu.l1_fill_bytes, copy);
    if (std::memcmp(copy, in_memory, access.size) == 0) continue;
    StaleRead stale{x.place(access.site - x.sites, lane),
                    Subject::in(*access.allocation, access.offset(lane), access.size), 0, 0};
    std::memcpy(&stale.read, copy, std::min(access.size, 8U));
    std::memcpy(&stale.in_memory, in_memory, std::min(access.size, 8U));
    x.outcome.stale_reads.try_emplace(access.site_id, stale);
  }
  return copied;
}

// Calls deliver(access) with the bytes that the lanes see. True if the value tracker must then
// look.
template <class Deliver>
bool read(Execution& x, const Access& access, Deliver deliver) {
  if (access.allocation == nullptr) {
    deliver(access);
    return x.listeners.values != nullptr &&
           (x.block->instrumented || x.program->has_local_variables);
  }
  if (access.site->strong() && access.is_global() && !x.may_see_other_blocks()) return false;
  if (!may_go_ahead(x, access)) return false;
  if (access.is_global() && !access.is_scattered()) {
    for (const u32 lane : {0U, kWarpSize / 2}) prefetch_beyond(access.data + access.offsets[lane]);
  }
  announce_load(x, access);
  if (!x.warp->spins.empty()) note_read(x, access);
  if (!x.port.l1.empty() && access.is_global()) [[unlikely]] {
    std::byte copies[kWarpSize * kMostLaneBytes] = {};
    deliver(read_through_l1(x, access, copies));
  } else {
    deliver(access);
  }
  acquire(x, *access.site);
  return x.listeners.values != nullptr && !all_defined(access);
}

void fill_tlb(Execution& x, const Op& op, const Access& access) {
  const memory::Allocation& memory = *access.allocation;
  const bool is_cacheable = access.is_global()
                                ? x.port.l1.empty()
                                : access.owner == x.block && memory.id < Tlb::kSharedArrays;
  if (!is_cacheable || (x.port.requests != nullptr &&
                        std::ranges::count(x.port.requests->ever_reduced, &memory) != 0))
    return;
  memory::Range range{access.base, std::min(memory.size, access.base + kWindowBytes)};
  if (const memory::Allocation::Grant* const grant = memory.grant_at(access.base))
    range.end = std::min(range.end, grant->bytes.end);
  for (Observer* const observer : x.listeners.of_loads) {
    if (!observer->allows_tlb_entry(access, range)) return;
  }
  if (!access.is_global()) {
    x.block->arrays_in_tlb |= u64{1} << memory.id;
    return;
  }
  x.port.tlb.entry(op.site) = {memory.address + range.begin,
                               static_cast<u32>(range.end - range.begin), memory.data + range.begin,
                               x.listeners.values != nullptr ? &memory.defined : nullptr,
                               range.begin};
}

}  // namespace

void read_into_registers(Execution& x, const Op& op, const Access& access,
                         const LaneValues& values) {
  if (access.size == 4 && access.site->element_size == 4) {
    return blend(*x.destination(op[0]), *reinterpret_cast<const Plane*>(values.data()),
                 access.lanes);
  }
  Access copied = access;
  copied.data = const_cast<std::byte*>(values.data());
  for (u32 lane = 0; lane < kWarpSize; ++lane) copied.offsets[lane] = lane * access.size;
  read_into_registers(x, op, copied);
}

void load_slowly(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  const LaneMask faulted = for_each_access(x, addresses_of(x, op), [&](const Access& access) {
    if (is_request(x, access)) return request(x, op, access);
    if (read(x, access, [&](const Access& seen) { read_into_registers(x, op, seen); })) {
      x.listeners.values->on_load(x, op, access);
    }
    if (access.allocation != nullptr && access.site->is_plain_load()) fill_tlb(x, op, access);
  });
  if (faulted != 0) [[unlikely]]
    clear_destinations(x, op, faulted);
}

Handler load_handler(const Site& site, ptx::Space space) {
  if (space == ptx::Space::kLocal && site.element_size >= 4) return kLocalWords.load;
  const std::optional<Unit> unit = unit_of_value(site);
  if (site.strong() || !unit) return load_slowly;
  const auto index = static_cast<u32>(*unit);
  return space == ptx::Space::kGlobal    ? kTlbLoads.global[index]
         : space == ptx::Space::kShared  ? kTlbLoads.shared[index]
         : space == ptx::Space::kGeneric ? kTlbLoads.generic[index]
                                         : load_slowly;
}

native::Formulas load_formulas() {
  const auto of = [](Unit unit, u32 words) {
    return native::Formula::of_shared_load(kTlbLoads.shared[static_cast<u32>(unit)], words);
  };
  return {of(Unit::kWord, 1), of(Unit::kTwoWords, 2), of(Unit::kFourWords, 4)};
}

void load_prefix(Execution& x, const Op& op, const Plane& lengths) {
  const LaneMask lanes = x.active;
  const u32 size = x.sites[op.site].size;
  const auto longer_than = [&](u32 bytes) {
    LaneMask longer = 0;
    for (const u32 lane : lanes_of(lanes)) longer |= lengths[lane] > bytes ? lane_bit(lane) : 0;
    return longer;
  };
  const LaneMask full = longer_than(size - 1);
  x.activate(full);
  load_slowly(x, op);
  x.activate(lanes);
  if (full == lanes) return;
  clear_destinations(x, op, lanes & ~full);
  for (u32 at = 0; at + 1 < size; ++at) {
    const Addresses bytes{x.planes(op[op.destinations]), op.immediate + at, op.site, 1,
                          longer_than(at) & ~full};
    const auto deliver = [&](const Access& seen) {
      for (const u32 lane : lanes_of(seen.lanes)) {
        x.destination(op[at / 4])[0][lane] |= static_cast<u32>(seen.data[seen.offsets[lane]])
                                              << 8 * (at % 4);
      }
    };
    for_each_access(x, bytes, [&](Access& access) {
      access.first_byte = at;
      if (read(x, access, deliver)) x.listeners.values->on_load(x, op, access);
    });
  }
}

u8 load_byte(Execution& x, u32 site, u32 lane, u64 address) {
  Result<u64> planes{};
  planes.set(lane, address);
  u8 byte = 0;
  for_each_access(x, {planes.planes, 0, site, 1, lane_bit(lane)}, [&](const Access& access) {
    if (read(x, access,
             [&](const Access& seen) { byte = static_cast<u8>(seen.data[seen.offsets[lane]]); })) {
      x.listeners.values->on_builtin_read(x, access);
    }
  });
  return byte;
}

void load_texels(Execution& x, const Op& op, const Result<u64>& addresses, LaneMask lanes, u32 size,
                 std::span<Word, kWarpSize> texels) {
  for (const u32 lane : lanes_of(lanes)) texels[lane] = {};
  const auto deliver = [&](const Access& seen) {
    for (const u32 lane : lanes_of(seen.lanes))
      std::memcpy(static_cast<void*>(&texels[lane]), seen.data + seen.offsets[lane], size);
  };
  for_each_access(x, {addresses.planes, 0, op.site, size, lanes}, [&](const Access& access) {
    if (read(x, access, deliver)) x.listeners.values->on_texel_load(x, op, access);
  });
}

const std::byte* load_descriptor(Execution& x, u32 site, u32 lane, u64 handle, u64 size) {
  const memory::Allocation* const object = x.context->memory.nearest(handle);
  if (object == nullptr || object->address != handle || object->size != size ||
      object->kind != memory::Allocation::Kind::kDescriptor) {
    x.halt(Ending::kIllegalAddress, {.kind = Fault::Kind::kBadHandle,
                                     .at = x.place(site, lane),
                                     .subject = {.offset = static_cast<s64>(handle)}});
    return nullptr;
  }
  // A descriptor never changes, so its first byte stands for all.
  load_byte(x, site, lane, handle);
  return object->data;
}

void read_unwritten_register(Execution& x, const Op& op, u32 operand, LaneMask lanes) {
  if (x.listeners.values != nullptr)
    x.listeners.values->on_unwritten_register(x, op, operand, lanes);
}

bool begin_call(Execution& x) {
  if (!x.may_see_other_blocks()) return false;
  note_effect(*x.warp, x.active);
  return true;
}

u64 read_clock(Execution& x) {
  // No clock runs through the rounds.
  if (x.context->schedule.rounds) x.interrupt(Interruption::kNeedsOtherBlocks);
  if (x.warp->watched != 0) note_effect(*x.warp, x.active);
  return x.now += x.clock_step;
}

}  // namespace gridlock::machine::port
