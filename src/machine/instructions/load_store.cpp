// ld, ldu and st.
#include "machine/instructions/load_store.h"

#include "machine/instruction_set.h"
#include "machine/instructions/modifiers.h"
#include "machine/instructions/untold_load.h"
#include "machine/spin.h"
#include "machine/undefined.h"

namespace gridlock::machine {
namespace {

constexpr u32 kMaxBytes = 16;

bool is_global(const Access& access) {
  return access.allocation != nullptr && access.owner == nullptr;
}

// Calls visit(operand, plane, displacement) for each plane of the value.
template <class T, class Visit>
void for_each_piece(const Access& access, Visit visit) {
  const u32 element = access.site->element_size;
  if (access.size == sizeof(T)) return visit(0, 0, 0);
  for (u32 operand = 0, at = 0; at < access.size; ++operand) {
    for (u32 plane = 0; plane * sizeof(T) < element; ++plane, at += sizeof(T)) {
      visit(operand, plane, displacement(access, at));
    }
  }
}

template <class T>
void read_into_registers(Execution& x, const Op& op, const Access& access) {
  const bool whole = access.lanes == x.warp->live;
  for_each_piece<T>(access, [&](u32 operand, u32 plane, u32 displaced) {
    Plane& to = x.destination(op[operand])[plane];
    if (whole) return gather<T>(to, access, access.data + displaced);
    Plane loaded;
    gather<T>(loaded, access, access.data + displaced);
    blend(to, loaded, access.lanes);
  });
}

// Reads each lane's bytes, from the L1 if the load uses it, and returns an access to those copies.
[[gnu::noinline]] Access read_through_l1(Execution& x, const Op& op, const Access& access,
                                         std::byte* copies) {
  const Site& site = *access.site;
  L1Cache& l1 = x.l1[x.block->sm];
  const bool cached = !site.bypasses_l1 && (!site.strong() || site.scope == Scope::kBlock);
  Access copied = access;
  copied.data = copies;
  copied.offsets = {};
  copied.follows = copied.repeats = 0;
  for (const u32 lane : lanes_of(access.lanes)) {
    copied.offsets[lane] = lane * kMaxBytes;
    std::byte* const copy = copies + copied.offsets[lane];
    const std::byte* const in_memory = access.data + access.offsets[lane];
    if (!cached) {
      l1.drop_line(access.allocation->address + access.offset(lane));
      std::memcpy(copy, in_memory, access.size);
      continue;
    }
    l1.load(*access.allocation, access.offset(lane), access.size, x.stage->gpu.l1_fill_bytes, copy);
    if (std::memcmp(copy, in_memory, access.size) == 0) continue;
    StaleRead stale{x.place(op.site, lane),
                    Subject::in(*access.allocation, access.offset(lane), access.size), 0, 0};
    std::memcpy(&stale.read, copy, std::min(access.size, 8U));
    std::memcpy(&stale.in_memory, in_memory, std::min(access.size, 8U));
    x.outcome.stale_reads.try_emplace(access.site_id, stale);
  }
  return copied;
}

struct Transfer {
  Site site;
  ptx::Space space;
  u32 count;
};

Transfer take_transfer(Lowering& lowering, Site::Kind kind) {
  Transfer transfer{{.kind = kind}, take_space(lowering), take_vector_length(lowering)};
  Site& site = transfer.site;
  site.order = take_order(lowering).value_or(Order::kWeak);
  site.scope = take_scope(lowering).value_or(Scope::kSystem);
  site.is_volatile = lowering.take("volatile");
  if (site.is_volatile) site.order = Order::kRelaxed;
  lowering.take("mmio");
  site.bypasses_l1 = lowering.take_one_of({"cg", "cv"}).has_value();
  lowering.take_one_of({"ca", "cs", "lu", "wb", "wt"});
  take_cache_hints(lowering);
  site.type = lowering.take_type();
  site.element_size = ptx::size_of(site.type);
  if (site.element_size * transfer.count > kMaxBytes) lowering.refuse();
  site.size = site.element_size * transfer.count;
  return transfer;
}

Handler load_handler(const Site& site, ptx::Space space) {
  if (const Handler untold = untold_load_handler(site, space)) return untold;
  const ptx::Type type = site.type;
  if (ptx::size_of(type) == 1) return ptx::is_signed(type) ? load<s8> : load<u8>;
  if (ptx::size_of(type) == 2) return ptx::is_signed(type) ? load<s16> : load<u16>;
  return load<u32>;
}

void decode_load(Lowering& lowering) {
  auto [site, space, count] = take_transfer(lowering, Site::Kind::kLoad);
  site.read_only = lowering.take("nc") || lowering.instruction().opcode == "ldu";
  const std::vector<Typed> values = elements_of(lowering, lowering.operand(0), site.type, count);
  if (lowering.argument_at(lowering.operand(1), site.size - site.element_size, site.type)) {
    for (u32 i = 0; i < count; ++i) {
      const auto argument =
          lowering.argument_at(lowering.operand(1), i * site.element_size, site.type);
      if (!argument) lowering.refuse();
      lowering.copy(values[i], {*argument, site.type});
    }
    return;
  }
  const AddressOperand address = lowering.address(lowering.operand(1), space);
  emit_access(lowering, site, load_handler(site, address.space), values, address);
}

void decode_store(Lowering& lowering) {
  const auto [site, space, count] = take_transfer(lowering, Site::Kind::kStore);
  const Handler run = site.element_size == 1   ? store<u8>
                      : site.element_size == 2 ? store<u16>
                                               : store<u32>;
  emit_access(lowering, site, run, {}, lowering.address(lowering.operand(0), space),
              elements_of(lowering, lowering.operand(1), site.type, count));
}

}  // namespace

template <class T>
void load(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  const LaneMask faulted = for_each_access(x, addresses_of(x, op), [&](const Access& access) {
    if (access.allocation == nullptr) {
      read_into_registers<T>(x, op, access);
      if (x.block->follows_undefined) load_undefined(x, op, access);
      return;
    }
    if (access.site->strong() && is_global(access)) x.leave_isolation();
    x.tell(access);
    if (access.site->is_plain_load()) offer_short_way(x, op, access);
    if (!x.warp->probes.empty()) note_read(x, access);
    if (!x.l1.empty() && is_global(access)) [[unlikely]] {
      std::byte copies[kWarpSize * kMaxBytes] = {};
      read_into_registers<T>(x, op, read_through_l1(x, op, access, copies));
    } else {
      read_into_registers<T>(x, op, access);
    }
    x.refresh_l1(*access.site);
    if (!access.allocation->defined.complete()) load_undefined(x, op, access);
  });
  if (faulted != 0) [[unlikely]]
    clear_destinations(x, op, faulted);
}

template <class T>
void store(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  for_each_access(x, addresses_of(x, op), [&](Access& access) {
    access.registers = &x;
    access.op = &op;
    if (access.allocation != nullptr) {
      x.tell(access);
      prepare_write(x, op, access);
    }
    for (const u32 lane : lanes_of(x.warp->watched & access.lanes)) {
      if (has_lane(x.warp->watched, lane))
        note_write(x, access, lane, stored_bytes(access, lane).data());
    }
    for_each_piece<T>(access, [&](u32 operand, u32 plane, u32 displaced) {
      scatter<T>(x.planes(op[1 + operand])[plane], access, access.data + displaced);
    });
    if (!x.l1.empty() && is_global(access)) [[unlikely]] {
      for (const u32 lane : lanes_of(access.lanes)) write_through_l1(x, access, lane);
    }
    if (x.block->follows_undefined) [[unlikely]] {
      store_undefined(x, op, access);
    } else if (access.allocation != nullptr) {
      mark_defined(access);
    }
  });
}

template void load<u8>(Registers&, const Op&);
template void load<s8>(Registers&, const Op&);
template void load<u16>(Registers&, const Op&);
template void load<s16>(Registers&, const Op&);
template void load<u32>(Registers&, const Op&);
template void store<u32>(Registers&, const Op&);

void write_through_l1(Execution& x, const Access& access, u32 lane) {
  if (x.l1.empty() || !is_global(access)) return;
  L1Cache& l1 = x.l1[x.block->sm];
  const memory::Address address = access.allocation->address + access.offset(lane);
  if (access.site->kind == Site::Kind::kAtomic) return l1.drop_line(address);
  l1.store(address, access.size, access.data + access.offsets[lane]);
}

std::vector<MachineForm> load_store_instructions() {
  return {
      {"ld", decode_load, "every space, order and scope; up to 128 bits; .nc and cache hints"},
      {"ldu", decode_load, "as ld.global.nc"},
      {"st", decode_store, "every space, order and scope; up to 128 bits; not st.async or st.bulk"},
  };
}

}  // namespace gridlock::machine
