// Shuffles, votes, match, redux and elect. They wait for the lanes of their mask, and order no
// memory.
#include "machine/instructions/sync/shuffle.h"

#include <algorithm>

#include "base/vectorized.h"
#include "isa/vectors.h"
#include "machine/instructions/instruction_set.h"
#include "machine/instructions/memory/modifiers.h"

namespace gridlock::machine {
namespace {

using ptx::Type;

enum class Shuffle : u8 { kUp, kDown, kButterfly, kIndex };

struct Routes {
  Plane source;
  Plane in_range;
};

// Operands: the result and its predicate; the value, the lane, the clamp and the mask.
Routes routes_of(const Registers& registers, const Op& op) {
  const Source<s32> amounts = registers.read<s32>(op[3]), clamps = registers.read<s32>(op[4]);
  const auto mode = static_cast<Shuffle>(op.immediate);
  Routes routes;
  for (s32 lane = 0; lane < s32{kWarpSize}; ++lane) {
    const s32 amount = amounts[lane] & 31, segment = clamps[lane] >> 8 & 31;
    const s32 bound = (lane & segment) | (clamps[lane] & 31 & ~segment);
    const s32 source = mode == Shuffle::kUp          ? lane - amount
                       : mode == Shuffle::kDown      ? lane + amount
                       : mode == Shuffle::kButterfly ? lane ^ amount
                                                     : (lane & segment) | (amount & ~segment);
    const bool in_range = mode == Shuffle::kUp ? source >= bound : source <= bound;
    routes.source[lane] = in_range ? source : lane;
    routes.in_range[lane] = in_range ? ~0U : 0;
  }
  return routes;
}

void shuffle(Registers& registers, const Op& op) {
  const Routes routes = routes_of(registers, op);
  Plane values{};
  blend_inline(values, *registers.planes(op[2]), registers.active);
  Result<u32> result;
  permute(result.planes[0], values, routes.source);
  registers.write(op[0], result);
  registers.write(*registers.destination(op[1]), routes.in_range);
}

// Calls visit(callers, members) for each set of active lanes that name one mask.
template <class Visit>
void for_each_team(const Registers& registers, const Op& op, Visit visit) {
  const Slot slot = op[op.destinations + op.sources - 1];
  const Plane& masks = *registers.planes(slot);
  for (LaneMask rest = registers.active; rest != 0;) {
    const LaneMask mask = masks[first_lane(rest)],
                   callers = is_uniform(slot) ? rest : lanes_holding(masks, mask) & rest;
    visit(callers, (mask | callers) & registers.active);
    rest &= ~callers;
  }
}

enum class Vote : u8 { kAll, kAny, kUniform, kBallot };

void vote(Registers& registers, const Op& op) {
  const LaneMask holds = true_lanes(*registers.planes(op[1]));
  Plane& result = *registers.destination(op[0]);
  for_each_team(registers, op, [&](LaneMask callers, LaneMask members) {
    const LaneMask ayes = holds & members;
    const bool answers[] = {ayes == members, ayes != 0, ayes == 0 || ayes == members};
    const bool is_ballot = static_cast<Vote>(op.immediate) == Vote::kBallot;
    fill(result, is_ballot ? ayes : answers[op.immediate] ? ~0U : 0, callers);
  });
}

template <class T, bool kAll>
void match(Registers& registers, const Op& op) {
  const Plane* const values = registers.planes(op[2]);
  Plane result{}, all_same{};
  for_each_team(registers, op, [&](LaneMask callers, LaneMask members) {
    for (const u32 lane : lanes_of(callers)) {
      LaneMask same = lanes_holding(values[0], values[0][lane]) & members;
      if (sizeof(T) == 8) same &= lanes_holding(values[1], values[1][lane]);
      all_same[lane] = same == members ? ~0U : 0;
      result[lane] = kAll ? same & all_same[lane] : same;
    }
  });
  registers.write(*registers.destination(op[0]), result);
  registers.write(*registers.destination(op[1]), all_same);
}

template <class T>
void reduce(Registers& registers, const Op& op) {
  const Source<T> values = registers.read<T>(op[1]);
  Plane result{};
  for_each_team(registers, op, [&](LaneMask callers, LaneMask members) {
    T total = values[first_lane(members)];
    for (const u32 lane : lanes_of(members & (members - 1))) {
      const T value = values[lane];
      const T answers[] = {static_cast<T>(static_cast<u32>(total) + value),
                           std::min(total, value),
                           std::max(total, value),
                           total & value,
                           total | value,
                           total ^ value};
      total = answers[op.immediate];
    }
    fill(result, total, callers);
  });
  registers.write(*registers.destination(op[0]), result);
}

void elect(Registers& registers, const Op& op) {
  Plane leader{}, elected{};
  for_each_team(registers, op, [&](LaneMask callers, LaneMask members) {
    fill(leader, first_lane(members), callers);
    elected[first_lane(members)] = ~0U;
  });
  registers.write(*registers.destination(op[0]), leader);
  registers.write(*registers.destination(op[1]), elected);
}

void active_mask(Registers& registers, const Op& op) {
  registers.write(*registers.destination(op[0]), broadcast(registers.active));
}

Typed word(const Decoder& decoder, u32 index) { return {decoder.operand(index), Type::kB32}; }

// d|p, or d with the predicate thrown away.
std::vector<Typed> result_pair(const Decoder& decoder) {
  const ptx::Operand& result = decoder.operand(0);
  if (result.kind != ptx::Operand::Kind::kPair) return {{result, Type::kB32}, {{}, Type::kPred}};
  return {{result.elements[0], Type::kB32}, {result.elements[1], Type::kPred}};
}

void emit_collective(Decoder& decoder, Handler run, const std::vector<Typed>& destinations,
                     const std::vector<Typed>& sources, Flow flow, std::optional<u64> mode) {
  if (!mode || !decoder.take("sync")) decoder.refuse();
  decoder.emit_at_site(Control::kWarpSync, run, destinations, sources, *mode).kind =
      Site::Kind::kCollective;
  decoder.set_flow(flow);
}

void decode_shuffle(Decoder& decoder) {
  decoder.take("b32");
  emit_collective(decoder, vectorized<shuffle>, result_pair(decoder),
                  {word(decoder, 1), word(decoder, 2), word(decoder, 3), word(decoder, 4)},
                  Flow::kMoves, decoder.take_one_of({"up", "down", "bfly", "idx"}));
}

void decode_vote(Decoder& decoder) {
  emit_collective(decoder, vote, {{decoder.operand(0), decoder.take_type()}},
                  {{decoder.operand(1), Type::kPred}, word(decoder, 2)}, Flow::kMoves,
                  decoder.take_one_of({"all", "any", "uni", "ballot"}));
}

void decode_match(Decoder& decoder) {
  constexpr Handler kHandlers[2][2] = {{match<u32, false>, match<u32, true>},
                                       {match<u64, false>, match<u64, true>}};
  const auto all = decoder.take_one_of({"any", "all"});
  const Type type = decoder.take_type();
  emit_collective(decoder, kHandlers[ptx::size_of(type) == 8 ? 1 : 0][all.value_or(0)],
                  result_pair(decoder), {{decoder.operand(1), type}, word(decoder, 2)},
                  Flow::kComputes, all);
}

void decode_reduce(Decoder& decoder) {
  const Type type = decoder.take_type();
  if (ptx::is_float(type)) decoder.refuse();
  emit_collective(decoder, ptx::is_signed(type) ? reduce<s32> : reduce<u32>, {word(decoder, 0)},
                  {word(decoder, 1), word(decoder, 2)}, Flow::kComputes,
                  decoder.take_one_of({"add", "min", "max", "and", "or", "xor"}));
}

void decode_elect(Decoder& decoder) {
  emit_collective(decoder, elect, result_pair(decoder), {word(decoder, 1)}, Flow::kComputes, 0);
}

void decode_active_mask(Decoder& decoder) {
  decoder.take("b32");
  decoder.emit(active_mask, {word(decoder, 0)}, {});
}

}  // namespace

Plane source_lanes(const Registers& registers, const Op& op) {
  return routes_of(registers, op).source;
}

LaneMask lanes_without_source(const Registers& registers, const Op& op) {
  const Plane& masks = *registers.planes(op[5]);
  if (is_uniform(op[5]) && (registers.active & masks[0]) == kAllLanes) return 0;
  if ((registers.active & lanes_holding(masks, kAllLanes)) == kAllLanes) return 0;
  const Routes routes = routes_of(registers, op);
  LaneMask orphans = 0;
  for (const u32 lane : lanes_of(registers.active)) {
    const LaneMask present = (masks[lane] | lane_bit(lane)) & registers.active;
    orphans |= has_lane(present, routes.source[lane]) ? 0 : lane_bit(lane);
  }
  return orphans;
}

Forms warp_forms() {
  static constexpr InstructionForm kForms[] = {
      {Opcode::kShfl, decode_shuffle, ".sync, in every mode"},
      {Opcode::kVote, decode_vote, ".sync, in every mode"},
      {Opcode::kMatch, decode_match, "all"},
      {Opcode::kRedux, decode_reduce, "integers"},
      {Opcode::kElect, decode_elect, "all"},
      {Opcode::kActivemask, decode_active_mask, "all"},
  };
  return kForms;
}

}  // namespace gridlock::machine
