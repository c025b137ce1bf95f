// cp.async and cp.async.bulk. The bytes move at once; the race check holds the copy in flight
// until it is waited for.
#include "machine/instruction_set.h"
#include "machine/instructions/load_store.h"
#include "machine/instructions/mbarrier.h"
#include "machine/instructions/modifiers.h"
#include "machine/spin.h"
#include "machine/undefined.h"

namespace gridlock::machine {
namespace {

using ptx::Space;
using ptx::Type;

constexpr u32 kBulkPiece = 16;

// Loads as many bytes as the second source says, and fills the rest with zeros.
void load_prefix(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  const Plane lengths = *x.planes(op[op.destinations + 1]);
  const LaneMask lanes = x.active;
  const u32 size = x.sites[op.site].size;
  const auto longer_than = [&](u32 bytes) {
    LaneMask longer = 0;
    for (const u32 lane : lanes_of(lanes)) longer |= lengths[lane] > bytes ? lane_bit(lane) : 0;
    return longer;
  };
  const LaneMask full = longer_than(size - 1);
  if (full != 0) {
    x.activate(full);
    load<u32>(x, op);
    x.activate(lanes);
  }
  if (full == lanes) return;
  clear_destinations(x, op, lanes & ~full);
  for (u32 at = 0; at + 1 < size; ++at) {
    const Addresses bytes{x.planes(op[op.destinations]), op.immediate + at, op.site, 1,
                          longer_than(at) & ~full};
    for_each_access(x, bytes, [&](const Access& access) {
      x.tell(access);
      for (const u32 lane : lanes_of(access.lanes)) {
        x.destination(op[at / 4])[0][lane] |= static_cast<u32>(access.data[access.offsets[lane]])
                                              << 8 * (at % 4);
      }
    });
  }
}

// One lane's stretch of memory, as 32 pieces from `at`. False if any of them faults.
bool resolve_pieces(Execution& x, u32 site, u64 address, u32 issuer, LaneMask pieces,
                    Access& access) {
  Result<u64> planes;
  for (u32 i = 0; i < kWarpSize; ++i) planes.set(i, address + i * kBulkPiece);
  Addresses addresses{planes.planes, 0, site, kBulkPiece, pieces};
  if (!resolve(x, addresses, access) || access.allocation == nullptr) return false;
  access.issuer = issuer;
  if (addresses.lanes == 0) return true;
  resolve(x, addresses, access);  // reports the first piece that is out of bounds
  return false;
}

// Sources: the destination, the source and the length. The immediate is the site of the read.
void copy_in_bulk(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  note_effect(*x.warp, x.active);
  for (const u32 lane : lanes_of(x.active)) {
    const u32 length = x.read<u32>(op[2])[lane];
    for (u32 at = 0; at < length; at += kWarpSize * kBulkPiece) {
      const u32 count = std::min((length - at + kBulkPiece - 1) / kBulkPiece, kWarpSize);
      const LaneMask pieces = lanes_from(0, count);
      Access from, to;
      if (!resolve_pieces(x, op.immediate, x.read<u64>(op[1])[lane] + at, lane, pieces, from) ||
          !resolve_pieces(x, op.site, x.read<u64>(op[0])[lane] + at, lane, pieces, to)) {
        break;
      }
      x.tell(from);
      x.tell(to);
      prepare_write(x, op, to);
      std::memmove(to.data + to.offsets[0], from.data + from.offsets[0], count * kBulkPiece);
      for (const u32 piece : lanes_of(pieces)) {
        copy_definedness(x, to, from, piece);
        write_through_l1(x, to, piece);
      }
    }
  }
}

// Sources: the mbarrier, and the bytes of a bulk copy or the arrivals of other copies.
template <Async kKind>
void end_with_phase(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  const Plane& amounts = *x.planes(op[1]);
  for_each_mbarrier(x, op, [&](const Access& access) {
    for (const u32 lane : lanes_of(access.lanes)) {
      if (!has_lane(access.repeats, lane)) {
        x.tell(&Observer::on_copies_attached, x.actor(op.site, access.same_bytes(lane)), kKind,
               meeting_at(access, lane));
      }
      if (kKind == Async::kBulkBarrier) {
        update_mbarrier(x, access, lane, 0, -static_cast<s32>(amounts[lane]));
      } else if (amounts[lane] != 0) {
        update_mbarrier(x, access, lane, amounts[lane], 0);
      }
    }
  });
}

template <Async kKind>
void commit(Registers& registers, const Op& op) {
  const Execution& x = execution(registers);
  x.tell(&Observer::on_copies_committed, x.actor(op.site, x.active), kKind);
}

template <Async kKind>
void await(Registers& registers, const Op& op) {
  const Execution& x = execution(registers);
  x.tell(&Observer::on_copies_awaited, x.actor(op.site, x.active), kKind,
         static_cast<u32>(op.immediate));
}

template <Async kKind>
bool decode_groups(Lowering& lowering) {
  const auto verb = lowering.take_one_of({"commit_group", "wait_group", "wait_all"});
  if (!verb) return false;
  lowering.take("read");
  if (*verb != 1) lowering.emit_at_site(Control::kNone, commit<kKind>, {}, {});
  if (*verb == 0) return true;
  lowering
      .emit_at_site(Control::kNone, await<kKind>, {}, {},
                    *verb == 1 ? lowering.operand(0).value : 0)
      .kind = Site::Kind::kAsyncWait;
  return true;
}

// The whole address in two planes, whatever its space.
Typed wide_address(Lowering& lowering, const AddressOperand& address) {
  Typed sum{lowering.temporary(Type::kU64), Type::kU64};
  ptx::Operand base = address.base.operand;
  if (address.base.type == Type::kU32 && base.kind == ptx::Operand::Kind::kRegister) {
    lowering.lower({.opcode = "cvt", .modifiers = {"u64", "u32"}, .operands = {sum.operand, base}});
    base = sum.operand;
  }
  lowering.lower({.opcode = "add",
                  .modifiers = {"u64"},
                  .operands = {sum.operand, base, integer_operand(address.offset)}});
  return sum;
}

void decode_bulk(Lowering& lowering) {
  if (decode_groups<Async::kBulkGroup>(lowering)) return;
  if (lowering.take("prefetch")) {  // a hint
    lowering.take("L2");
    lowering.take("global");
    return;
  }
  const bool on_barrier = lowering.take("mbarrier::complete_tx::bytes");
  if (!on_barrier && !lowering.take("bulk_group")) lowering.refuse();
  const AddressOperand to = lowering.address(lowering.operand(0), take_space(lowering));
  const AddressOperand from = lowering.address(lowering.operand(1), take_space(lowering));
  const Typed length{lowering.operand(2), Type::kU32};
  const Async async = on_barrier ? Async::kBulkBarrier : Async::kBulkGroup;
  const u32 read = lowering.add_site({.kind = Site::Kind::kLoad,
                                      .space = from.space,
                                      .async = async,
                                      .size = kBulkPiece,
                                      .element_size = kBulkPiece});
  Site& write = lowering.emit_at_site(
      Control::kNone, copy_in_bulk, {},
      {wide_address(lowering, to), wide_address(lowering, from), length}, read);
  write.kind = Site::Kind::kStore;
  write.space = to.space;
  write.async = async;
  write.size = write.element_size = kBulkPiece;
  if (!on_barrier) return;
  emit_access(lowering, mbarrier_site(Site::Kind::kArrive, Order::kRelaxed),
              end_with_phase<Async::kBulkBarrier>, {},
              lowering.address(lowering.operand(3), Space::kShared), {length});
}

// How many of the bytes come from memory: a count, or a predicate that says none.
Typed source_length(Lowering& lowering, s64 size, bool has_policy) {
  if (lowering.operand_count() < (has_policy ? 5U : 4U)) return {integer_operand(size), Type::kU32};
  const ptx::Operand& given = lowering.operand(3);
  if (given.kind != ptx::Operand::Kind::kRegister || lowering.register_type(given) != Type::kPred) {
    return {given, Type::kU32};
  }
  const ptx::Operand length = lowering.temporary(Type::kU32);
  lowering.lower({.opcode = "selp",
                  .modifiers = {"u32"},
                  .operands = {length, integer_operand(0), integer_operand(size), given}});
  return {length, Type::kU32};
}

void decode_copy(Lowering& lowering) {
  if (!lowering.take("async")) lowering.refuse();
  const bool has_policy = lowering.take("L2::cache_hint");
  take_cache_hints(lowering);
  if (lowering.take("bulk")) return decode_bulk(lowering);
  if (decode_groups<Async::kGroup>(lowering)) return;
  if (lowering.take("mbarrier") && lowering.take("arrive") && lowering.take("b64")) {
    const ptx::Operand arrivals = integer_operand(lowering.take("noinc") ? 1 : 0);
    return emit_access(lowering, mbarrier_site(Site::Kind::kArrive, Order::kRelaxed),
                       end_with_phase<Async::kGroup>, {},
                       lowering.address(lowering.operand(0), take_space(lowering)),
                       {{arrivals, Type::kU32}});
  }
  const s64 size = lowering.operand(2).value;
  const auto cache = lowering.take_one_of({"ca", "cg"});
  if (!cache || (size != 4 && size != 8 && size != 16)) lowering.refuse();
  const AddressOperand to = lowering.address(lowering.operand(0), take_space(lowering));
  const AddressOperand from = lowering.address(lowering.operand(1), take_space(lowering));
  std::vector<Typed> words;
  for (s64 at = 0; at < size; at += 4)
    words.push_back({lowering.temporary(Type::kB32), Type::kB32});
  Site site{.kind = Site::Kind::kLoad,
            .async = Async::kGroup,
            .size = static_cast<u8>(size),
            .element_size = 4,
            .bypasses_l1 = *cache == 1};
  emit_access(lowering, site, load_prefix, words, from,
              {source_length(lowering, size, has_policy)});
  site.kind = Site::Kind::kStore;
  emit_access(lowering, site, store<u32>, {}, to, words);
}

}  // namespace

std::vector<MachineForm> async_copy_instructions() {
  return {{"cp", decode_copy,
           "cp.async and cp.async.bulk, with groups and mbarriers; not .tensor, .multicast or "
           "cp.reduce"}};
}

}  // namespace gridlock::machine
