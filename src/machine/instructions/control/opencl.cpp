// What gridlock's own built-in functions of OpenCL need, and PTX has no way to say.
#include "machine/instructions/instruction_set.h"
#include "machine/instructions/memory/modifiers.h"
#include "machine/instructions/sync/barrier.h"
#include "machine/port/ordering.h"
#include "machine/port/port.h"

namespace gridlock::machine {
namespace {

using ptx::Type;

void report_member_overrun(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  const u32 lane = first_lane(x.active);
  x.report({.kind = Fault::Kind::kMemberOverrun,
            .at = x.place(op.site, lane),
            .subject = {.offset = x.read<s64>(op[0])[lane], .size = x.read<u32>(op[1])[lane]},
            .count = static_cast<u64>(std::popcount(x.active))});
}

template <auto kTell>
void for_each_event(Registers& registers, const Op& op) {
  const Execution& x = execution(registers);
  const Source<u64> events = x.read<u64>(op[0]);
  for (LaneMask rest = x.active; rest != 0;) {
    const u64 event = events[first_lane(rest)];
    LaneMask lanes = 0;
    for (const u32 lane : lanes_of(rest)) lanes |= events[lane] == event ? lane_bit(lane) : 0;
    kTell(x, op, lanes, event);
    rest &= ~lanes;
  }
}

// gridlock.barrier SPACES[, DIGEST]: all threads must bring the same digest.
void decode_barrier(Decoder& decoder) {
  std::vector<Typed> sources{word(integer_operand(0)), word(integer_operand(0)),
                             word(decoder.operand(0))};
  const bool has_digest = decoder.operand_count() == 2;
  if (has_digest) sources.push_back({decoder.operand(1), Type::kU64});
  Site& site = emit_barrier(decoder, BarrierMode::kSync, true, {}, sources);
  site.needs_whole_block = true;
  site.group_copy = has_digest;
}

// gridlock.copy.TO.FROM.TYPE [to], [from]: as cp.async, but of any size and in either direction.
void decode_copy(Decoder& decoder) {
  const AddressOperand to = decoder.address(decoder.operand(0), take_space(decoder));
  const AddressOperand from = decoder.address(decoder.operand(1), take_space(decoder));
  const Type type = decoder.take_type();
  const auto size = static_cast<u8>(ptx::size_of(type));
  const std::vector<Typed> value{{decoder.temporary(size < 4 ? Type::kB32 : type), type}};
  Site site{.kind = Site::Kind::kLoad,
            .async = Async::kGroup,
            .type = type,
            .size = size,
            .element_size = size};
  emit_access(decoder, site, port::load_handler(site, from.space), value, from);
  site.kind = Site::Kind::kStore;
  emit_access(decoder, site, port::store_any, {}, to, value);
}

void decode_for_opencl(Decoder& decoder) {
  if (decoder.take("barrier")) return decode_barrier(decoder);
  if (decoder.take("copy")) return decode_copy(decoder);
  const Typed first{decoder.operand(0), Type::kU64};
  if (decoder.take("overrun")) {
    decoder.emit_at_site(Control::kNone, report_member_overrun, {},
                         {first, word(decoder.operand(1))});
  } else if (decoder.take("commit")) {
    decoder.emit_at_site(Control::kNone, for_each_event<port::give_event>, {}, {first});
  } else if (decoder.take("wait")) {
    decoder.emit_at_site(Control::kNone, for_each_event<port::await_event>, {}, {first}).kind =
        Site::Kind::kAsyncWait;
  } else {
    decoder.refuse();
  }
}

}  // namespace

Forms opencl_forms() {
  static constexpr InstructionForm kForms[] = {
      {Opcode::kGridlock, decode_for_opencl,
       "for OpenCL's barriers, group copies and member arrays; only gridlock's compiler emits it"}};
  return kForms;
}

}  // namespace gridlock::machine
