// cp.async and cp.async.bulk. The bytes move at once; the race check holds the copy in flight
// until it is waited for.
#include "machine/instructions/instruction_set.h"
#include "machine/instructions/memory/modifiers.h"
#include "machine/instructions/sync/mbarrier.h"
#include "machine/port/ordering.h"

namespace gridlock::machine {
namespace {

using ptx::Space;
using ptx::Type;

constexpr u32 kBulkPiece = 16;

// Loads as many bytes as the second source says, and fills the rest with zeros.
void load_prefix(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  port::load_prefix(x, op, *x.planes(op[op.destinations + 1]));
}

// Sources: the destination, the source and the length. The immediate is the site of the read.
void copy_in_bulk(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  for (const u32 lane : lanes_of(x.active)) {
    const port::Endpoint to{op.site, x.read<u64>(op[0])[lane]};
    const port::Endpoint from{static_cast<u32>(op.immediate), x.read<u64>(op[1])[lane]};
    port::copy(x, op, lane, to, from, x.read<u32>(op[2])[lane]);
  }
}

// Sources: the mbarrier, and the bytes of a bulk copy or the arrivals of other copies.
template <Async kKind>
void end_with_phase(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  const Plane& amounts = *x.planes(op[1]);
  port::for_each_barrier_word(x, op, [&](const Access& access) {
    for (const u32 lane : lanes_of(access.lanes)) {
      if (!has_lane(access.repeats, lane)) {
        port::attach_copies(x, op, access.same_bytes(lane), kKind, mbarrier_at(access, lane));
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
  port::commit_copies(execution(registers), op, kKind);
}

template <Async kKind>
void await(Registers& registers, const Op& op) {
  port::await_copies(execution(registers), op, kKind, op.immediate);
}

template <Async kKind>
bool decode_groups(Decoder& decoder) {
  const auto verb = decoder.take_one_of({"commit_group", "wait_group", "wait_all"});
  if (!verb) return false;
  decoder.take("read");
  if (*verb != 1) decoder.emit_at_site(Control::kNone, commit<kKind>, {}, {});
  if (*verb == 0) return true;
  decoder
      .emit_at_site(Control::kNone, await<kKind>, {}, {}, *verb == 1 ? decoder.operand(0).value : 0)
      .kind = Site::Kind::kAsyncWait;
  return true;
}

// The whole address in two planes, whatever its space.
Typed wide_address(Decoder& decoder, const AddressOperand& address) {
  Typed sum{decoder.temporary(Type::kU64), Type::kU64};
  ptx::Operand base = address.base.operand;
  if (address.base.type == Type::kU32 && base.kind == ptx::Operand::Kind::kRegister) {
    decoder.lower({.opcode = "cvt", .modifiers = {"u64", "u32"}, .operands = {sum.operand, base}});
    base = sum.operand;
  }
  decoder.lower({.opcode = "add",
                 .modifiers = {"u64"},
                 .operands = {sum.operand, base, integer_operand(address.offset)}});
  return sum;
}

void decode_bulk(Decoder& decoder) {
  if (decode_groups<Async::kBulkGroup>(decoder)) return;
  if (decoder.take("prefetch")) {  // a hint
    decoder.take("L2");
    decoder.take("global");
    return;
  }
  const bool on_barrier = decoder.take("mbarrier::complete_tx::bytes");
  if (!on_barrier && !decoder.take("bulk_group")) decoder.refuse();
  const AddressOperand to = decoder.address(decoder.operand(0), take_space(decoder));
  const AddressOperand from = decoder.address(decoder.operand(1), take_space(decoder));
  const Typed length{decoder.operand(2), Type::kU32};
  const Async async = on_barrier ? Async::kBulkBarrier : Async::kBulkGroup;
  const u32 read = decoder.add_site({.kind = Site::Kind::kLoad,
                                     .space = from.space,
                                     .async = async,
                                     .size = kBulkPiece,
                                     .element_size = kBulkPiece});
  Site& write =
      decoder.emit_at_site(Control::kNone, copy_in_bulk, {},
                           {wide_address(decoder, to), wide_address(decoder, from), length}, read);
  write.kind = Site::Kind::kStore;
  write.space = to.space;
  write.async = async;
  write.size = write.element_size = kBulkPiece;
  if (!on_barrier) return;
  emit_access(decoder, mbarrier_site(Site::Kind::kArrive, Order::kRelaxed),
              end_with_phase<Async::kBulkBarrier>, {},
              decoder.address(decoder.operand(3), Space::kShared), {length});
}

// How many of the bytes come from memory: a count, or a predicate that says none.
Typed source_length(Decoder& decoder, s64 size, bool has_policy) {
  if (decoder.operand_count() < (has_policy ? 5U : 4U)) return {integer_operand(size), Type::kU32};
  const ptx::Operand& given = decoder.operand(3);
  if (given.kind != ptx::Operand::Kind::kRegister || decoder.register_type(given) != Type::kPred) {
    return {given, Type::kU32};
  }
  const ptx::Operand length = decoder.temporary(Type::kU32);
  decoder.lower({.opcode = "selp",
                 .modifiers = {"u32"},
                 .operands = {length, integer_operand(0), integer_operand(size), given}});
  return {length, Type::kU32};
}

void decode_copy(Decoder& decoder) {
  if (!decoder.take("async")) decoder.refuse();
  const bool has_policy = decoder.take("L2::cache_hint");
  take_cache_hints(decoder);
  if (decoder.take("bulk")) return decode_bulk(decoder);
  if (decode_groups<Async::kGroup>(decoder)) return;
  if (decoder.take("mbarrier") && decoder.take("arrive") && decoder.take("b64")) {
    const ptx::Operand arrivals = integer_operand(decoder.take("noinc") ? 1 : 0);
    return emit_access(
        decoder, mbarrier_site(Site::Kind::kArrive, Order::kRelaxed), end_with_phase<Async::kGroup>,
        {}, decoder.address(decoder.operand(0), take_space(decoder)), {{arrivals, Type::kU32}});
  }
  const s64 size = decoder.operand(2).value;
  const auto cache = decoder.take_one_of({"ca", "cg"});
  if (!cache || (size != 4 && size != 8 && size != 16)) decoder.refuse();
  const AddressOperand to = decoder.address(decoder.operand(0), take_space(decoder));
  const AddressOperand from = decoder.address(decoder.operand(1), take_space(decoder));
  std::vector<Typed> words;
  for (s64 at = 0; at < size; at += 4) words.push_back({decoder.temporary(Type::kB32), Type::kB32});
  Site site{.kind = Site::Kind::kLoad,
            .async = Async::kGroup,
            .size = static_cast<u8>(size),
            .element_size = 4,
            .bypasses_l1 = *cache == 1};
  emit_access(decoder, site, load_prefix, words, from, {source_length(decoder, size, has_policy)});
  site.kind = Site::Kind::kStore;
  emit_access(decoder, site, port::store, {}, to, words);
}

}  // namespace

Forms async_copy_forms() {
  static constexpr InstructionForm kForms[] = {
      {Opcode::kCp, decode_copy,
       "cp.async and cp.async.bulk, with groups and mbarriers; not .tensor, .multicast or "
       "cp.reduce"}};
  return kForms;
}

}  // namespace gridlock::machine
