#include "machine/instructions/mbarrier.h"

#include "machine/instruction_set.h"
#include "machine/instructions/load_store.h"
#include "machine/instructions/modifiers.h"
#include "machine/spin.h"

namespace gridlock::machine {
namespace {

using ptx::Type;

// PTX leaves the layout open. An arrival's token is the state before it.
struct State {
  u64 pending : 20;
  u64 expected : 20;
  s64 bytes : 23;
  u64 parity : 1;
};

State state_at(const Access& access, u32 lane) {
  State state{};
  std::memcpy(&state, access.data + access.offsets[lane], sizeof state);
  return state;
}

void initial_state(Registers& registers, const Op& op) {
  const Source<u32> counts = registers.read<u32>(op[1]);
  Result<u64> result;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    const u32 count = counts[lane] & 0xFFFFF;
    result.set(lane, std::bit_cast<u64>(State{count, count, 0, 0}));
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
  for_each_mbarrier(x, op, [&](const Access& access) {
    for (const u32 first : lanes_of(access.lanes & ~access.repeats)) {
      const LaneMask lanes = access.same_bytes(first);
      if (arrivals[first] != 0) {
        x.tell(&Observer::on_arrive, x.actor(op.site, lanes), meeting_at(access, first));
      }
      for (const u32 lane : lanes_of(lanes)) {
        State state = state_at(access, lane);
        state.expected -= drops ? arrivals[lane] : 0;
        std::memcpy(access.data + access.offsets[lane], &state, sizeof state);
        tokens.set(lane, update_mbarrier(x, access, lane, arrivals[lane], bytes[lane]));
      }
    }
  });
  x.write(op[0], tokens);
}

template <bool kByParity>
void test_wait(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  Result<bool> ended{};
  for_each_mbarrier(x, op, [&](const Access& access) {
    if (!x.warp->probes.empty()) note_read(x, access);
    for (const u32 first : lanes_of(access.lanes & ~access.repeats)) {
      LaneMask passing = 0;
      for (const u32 lane : lanes_of(access.same_bytes(first))) {
        const u32 awaited = kByParity ? x.read<u32>(op[2])[lane] & 1
                                      : std::bit_cast<State>(x.read<u64>(op[2])[lane]).parity;
        const bool has_ended = state_at(access, lane).parity != awaited;
        ended.set(lane, has_ended);
        passing |= has_ended ? lane_bit(lane) : 0;
      }
      if (passing == 0) continue;
      x.refresh_l1(*access.site);
      x.tell(&Observer::on_wait, x.actor(op.site, passing), meeting_at(access, first));
    }
  });
  x.write(op[0], ended);
}

void emit_update(Lowering& lowering, const Site& site, const ptx::Operand& token,
                 const AddressOperand& address, const ptx::Operand& arrivals,
                 const ptx::Operand& bytes, bool drops) {
  emit_access(lowering, site, arrive, {{token, Type::kB64}}, address,
              {word(arrivals), word(bytes), word(integer_operand(drops ? 1 : 0))});
}

void decode_mbarrier(Lowering& lowering) {
  enum Verb { kInit, kInval, kCount, kArrive, kDrop, kExpect, kComplete, kTest, kTry };
  const auto verb = lowering.take_one_of({"init", "inval", "pending_count", "arrive", "arrive_drop",
                                          "expect_tx", "complete_tx", "test_wait", "try_wait"});
  if (!verb || !lowering.take("b64")) lowering.refuse();
  const ptx::Space space = take_space(lowering);
  const std::optional<Order> order = take_order(lowering);
  take_scope(lowering);
  const auto address = [&](u32 index) { return lowering.address(lowering.operand(index), space); };
  const ptx::Operand zero = integer_operand(0);
  switch (*verb) {
    case kInit: {
      const Typed state{lowering.temporary(Type::kB64), Type::kB64};
      lowering.emit(initial_state, {state}, {word(lowering.operand(1))});
      return emit_access(lowering, {.kind = Site::Kind::kStore, .size = 8}, store<u32>, {},
                         address(0), {state});
    }
    case kInval:  // the memory is ordinary again, which here it always is
      return;
    case kCount:
      return lowering.emit(pending_count, {word(lowering.operand(0))},
                           {{lowering.operand(1), Type::kB64}});
    case kArrive:
    case kDrop: {
      lowering.take("noComplete");
      const bool expects = lowering.take("expect_tx");
      const ptx::Operand amount =
          lowering.operand_count() > 2 ? lowering.operand(2) : integer_operand(1);
      return emit_update(lowering,
                         mbarrier_site(Site::Kind::kArrive, order.value_or(Order::kRelease)),
                         lowering.operand(0), address(1), expects ? integer_operand(1) : amount,
                         expects ? amount : zero, *verb == kDrop);
    }
    case kExpect:
    case kComplete: {
      ptx::Operand bytes = lowering.operand(1);
      if (*verb == kComplete) {
        bytes = lowering.temporary(Type::kS32);
        lowering.lower(
            {.opcode = "neg", .modifiers = {"s32"}, .operands = {bytes, lowering.operand(1)}});
      }
      return emit_update(lowering, mbarrier_site(Site::Kind::kArrive, Order::kRelaxed), {},
                         address(0), zero, bytes, false);
    }
    default: {
      const bool by_parity = lowering.take("parity");
      return emit_access(
          lowering, mbarrier_site(Site::Kind::kWait, order.value_or(Order::kAcquire)),
          by_parity ? test_wait<true> : test_wait<false>, {{lowering.operand(0), Type::kPred}},
          address(1), {{lowering.operand(2), by_parity ? Type::kU32 : Type::kB64}});
    }
  }
}

}  // namespace

Site mbarrier_site(Site::Kind kind, Order order) {
  return {.kind = kind, .order = order, .scope = Scope::kCluster, .size = sizeof(State)};
}

BarrierId meeting_at(const Access& access, u32 lane) {
  return {access.owner, static_cast<u32>(access.allocation->address + access.offset(lane))};
}

u64 update_mbarrier(Execution& x, const Access& access, u32 lane, u32 arrivals, s32 bytes) {
  const State before = state_at(access, lane);
  State state = before;
  state.pending -= arrivals;
  state.bytes += bytes;
  if (state.pending == 0 && state.bytes == 0) {
    state = {state.expected, state.expected, 0, before.parity == 0 ? 1U : 0U};
    x.tell(&Observer::on_phase_end, meeting_at(access, lane), false);
  }
  std::memcpy(access.data + access.offsets[lane], &state, sizeof state);
  if (has_lane(x.warp->watched, lane)) note_effect(*x.warp, lane_bit(lane));
  return std::bit_cast<u64>(before);
}

std::vector<MachineForm> mbarrier_instructions() { return {{"mbarrier", decode_mbarrier, "all"}}; }

}  // namespace gridlock::machine
