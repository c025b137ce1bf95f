#include "machine/instructions/sync/mbarrier.h"

#include "machine/instructions/instruction_set.h"
#include "machine/instructions/memory/modifiers.h"
#include "machine/mbarrier_state.h"
#include "machine/port/ordering.h"

namespace gridlock::machine {
namespace {

using ptx::Type;
using State = MbarrierState;

State state_at(const Access& access, u32 lane) {
  return std::bit_cast<State>(port::read_barrier_word(access, lane));
}

u64 update(Execution& x, const Access& access, u32 lane, u32 arrivals, s32 bytes, bool by_copy) {
  const State before = state_at(access, lane);
  State state = before;
  state.pending -= arrivals;
  state.bytes += bytes;
  if (state.pending == 0 && state.bytes == 0) {
    state = {state.expected, state.expected, 0, before.parity == 0 ? 1U : 0U, by_copy ? 1U : 0U};
    port::end_phase(x, mbarrier_at(access, lane), false);
  }
  port::write_barrier_word(x, access, lane, std::bit_cast<u64>(state));
  return std::bit_cast<u64>(before);
}

// Copies end at once here, but on a GPU the first to ask may be too early. Code that asks only once
// must be ready for that.
bool comes_too_early(Execution& x, const Access& access, u32 lane) {
  State state = state_at(access, lane);
  if (state.may_be_in_flight == 0) return false;
  state.may_be_in_flight = 0;
  port::write_barrier_word(x, access, lane, std::bit_cast<u64>(state));
  return !access.site->facts->polled;
}

void initial_state(Registers& registers, const Op& op) {
  const Source<u32> counts = registers.read<u32>(op[1]);
  Result<u64> result;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    const u32 count = counts[lane] & 0xFFFFF;
    result.set(lane, std::bit_cast<u64>(State{count, count, 0, 0, 0}));
  }
  registers.write(op[0], result);
}

void pending_count(Registers& registers, const Op& op) {
  const Source<u64> tokens = registers.read<u64>(op[1]);
  Result<u32> result;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    result.set(lane, std::bit_cast<State>(tokens[lane]).pending);
  }
  registers.write(op[0], result);
}

// Sources: the address, arrivals, expected bytes, and whether the arrivals drop out for good.
void arrive(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  const Plane arrivals = *x.planes(op[2]), bytes = *x.planes(op[3]);
  const bool drops = x.read<bool>(op[4])[0];
  Result<u64> tokens{};
  port::for_each_barrier_word(x, op, [&](const Access& access) {
    for (const u32 first : lanes_of(access.lanes & ~access.repeats)) {
      const LaneMask lanes = access.same_bytes(first);
      if (arrivals[first] != 0) {
        port::arrive(x, op, lanes, mbarrier_at(access, first));
      }
      for (const u32 lane : lanes_of(lanes)) {
        State state = state_at(access, lane);
        state.expected -= drops ? arrivals[lane] : 0;
        port::write_barrier_word(x, access, lane, std::bit_cast<u64>(state));
        tokens.set(lane, update(x, access, lane, arrivals[lane], bytes[lane], false));
      }
    }
  });
  x.write(op[0], tokens);
}

template <bool kByParity>
void test_wait(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  Result<bool> ended{};
  port::for_each_barrier_word(x, op, [&](const Access& access) {
    for (const u32 first : lanes_of(access.lanes & ~access.repeats)) {
      if (comes_too_early(x, access, first)) continue;
      LaneMask passing = 0;
      for (const u32 lane : lanes_of(access.same_bytes(first))) {
        const u32 awaited = kByParity ? x.read<u32>(op[2])[lane] & 1
                                      : std::bit_cast<State>(x.read<u64>(op[2])[lane]).parity;
        const bool has_ended = state_at(access, lane).parity != awaited;
        ended.set(lane, has_ended);
        passing |= has_ended ? lane_bit(lane) : 0;
      }
      if (passing != 0) port::pass(x, op, passing, mbarrier_at(access, first));
    }
  });
  x.write(op[0], ended);
}

void emit_update(Decoder& decoder, const Site& site, const ptx::Operand& token,
                 const AddressOperand& address, const ptx::Operand& arrivals,
                 const ptx::Operand& bytes, bool drops) {
  emit_access(decoder, site, arrive, {{token, Type::kB64}}, address,
              {word(arrivals), word(bytes), word(integer_operand(drops ? 1 : 0))});
}

void decode_mbarrier(Decoder& decoder) {
  enum Verb { kInit, kInval, kCount, kArrive, kDrop, kExpect, kComplete, kTest, kTry };
  const auto verb = decoder.take_one_of({"init", "inval", "pending_count", "arrive", "arrive_drop",
                                         "expect_tx", "complete_tx", "test_wait", "try_wait"});
  if (!verb || !decoder.take("b64")) decoder.refuse();
  const ptx::Space space = take_space(decoder);
  const std::optional<Order> order = take_order(decoder);
  take_scope(decoder);
  const auto address = [&](u32 index) { return decoder.address(decoder.operand(index), space); };
  const ptx::Operand zero = integer_operand(0);
  switch (*verb) {
    case kInit: {
      const Typed state{decoder.temporary(Type::kB64), Type::kB64};
      decoder.emit(initial_state, {state}, {word(decoder.operand(1))});
      return emit_access(decoder,
                         {.kind = Site::Kind::kStore, .size = 8, .initializes_barrier = true},
                         port::store_any, {}, address(0), {state});
    }
    case kInval:  // the memory is ordinary again, which here it always is
      return;
    case kCount:
      return decoder.emit(pending_count, {word(decoder.operand(0))},
                          {{decoder.operand(1), Type::kB64}});
    case kArrive:
    case kDrop: {
      decoder.take("noComplete");
      const bool expects = decoder.take("expect_tx");
      const ptx::Operand amount =
          decoder.operand_count() > 2 ? decoder.operand(2) : integer_operand(1);
      return emit_update(decoder,
                         mbarrier_site(Site::Kind::kArrive, order.value_or(Order::kRelease)),
                         decoder.operand(0), address(1), expects ? integer_operand(1) : amount,
                         expects ? amount : zero, *verb == kDrop);
    }
    case kExpect:
    case kComplete: {
      ptx::Operand bytes = decoder.operand(1);
      if (*verb == kComplete) {
        bytes = decoder.temporary(Type::kS32);
        decoder.lower(
            {.opcode = "neg", .modifiers = {"s32"}, .operands = {bytes, decoder.operand(1)}});
      }
      return emit_update(decoder, mbarrier_site(Site::Kind::kArrive, Order::kRelaxed), {},
                         address(0), zero, bytes, false);
    }
    default: {
      const bool by_parity = decoder.take("parity");
      return emit_access(decoder, mbarrier_site(Site::Kind::kWait, order.value_or(Order::kAcquire)),
                         by_parity ? test_wait<true> : test_wait<false>,
                         {{decoder.operand(0), Type::kPred}}, address(1),
                         {{decoder.operand(2), by_parity ? Type::kU32 : Type::kB64}});
    }
  }
}

}  // namespace

Site mbarrier_site(Site::Kind kind, Order order) {
  return {.kind = kind, .order = order, .scope = Scope::kCluster, .size = sizeof(State)};
}

BarrierId mbarrier_at(const Access& access, u32 lane) {
  return {access.owner, static_cast<u32>(access.allocation->address + access.offset(lane))};
}

u64 update_mbarrier(Execution& x, const Access& access, u32 lane, u32 arrivals, s32 bytes) {
  return update(x, access, lane, arrivals, bytes, bytes < 0);
}

Forms mbarrier_forms() {
  static constexpr InstructionForm kForms[] = {{Opcode::kMbarrier, decode_mbarrier, "all"}};
  return kForms;
}

}  // namespace gridlock::machine
