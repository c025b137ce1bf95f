// Conversions between address spaces, and hints to the caches.
#include "base/vectorized.h"
#include "isa/addresses.h"
#include "machine/instructions/instruction_set.h"
#include "machine/instructions/memory/modifiers.h"

namespace gridlock::machine {
namespace {

using ptx::Space;
using ptx::Type;

// The immediate is the new high half.
void replace_high_half(Registers& registers, const Op& op) {
  registers.write(op[0], Result<u64>{{*registers.planes(op[1]), broadcast(op.immediate)}});
}

enum class Question : u8 { kGlobal, kOwnShared, kClusterShared, kLocal, kParameter };

void is_in_space(Registers& registers, const Op& op) {
  const Source<u64> addresses = registers.read<u64>(op[1]);
  Result<bool> result;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    const u64 window = addresses[lane] >> 32;
    const bool own = static_cast<u32>(addresses[lane]) <= kSharedAddressMask;
    const bool answers[] = {window != kSharedWindow && window != kLocalWindow,
                            window == kSharedWindow && own, window == kSharedWindow,
                            window == kLocalWindow, window == kParameterWindow};
    result.set(lane, answers[op.immediate]);
  }
  registers.write(op[0], result);
}

template <class T>
void map_to_rank(Registers& registers, const Op& op) {
  const Source<T> addresses = registers.read<T>(op[1]);
  const Source<u32> ranks = registers.read<u32>(op[2]);
  constexpr T kRankBits = ~kSharedAddressMask;
  Result<T> result;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    const u32 prefix = ranks[lane] == registers.read<u32>(op[3])[lane] ? 0 : ranks[lane] + 1;
    result.set(lane, (addresses[lane] & ~kRankBits) | prefix << kSharedAddressBits);
  }
  registers.write(op[0], result);
}

void rank_of_address(Registers& registers, const Op& op) {
  const Source<u32> addresses = registers.read<u32>(op[1]);
  Result<u32> result;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    const u32 prefix = addresses[lane] >> kSharedAddressBits;
    result.set(lane, prefix == 0 ? registers.read<u32>(op[2])[lane] : prefix - 1);
  }
  registers.write(op[0], result);
}

Typed own_rank() {
  return {{.kind = ptx::Operand::Kind::kSpecial, .name = "%cluster_ctarank"}, Type::kU32};
}

void decode_convert(Decoder& decoder) {
  const bool to_space = decoder.take("to");
  const Space space = take_space(decoder);
  const Type type = decoder.take_type();
  const Typed to{decoder.operand(0), type}, from{decoder.operand(1), type};
  if (space == Space::kGeneric || type != Type::kU64) decoder.refuse();
  if (space != Space::kShared && space != Space::kLocal) return decoder.copy(to, from);
  const u32 window = space == Space::kShared ? kSharedWindow : kLocalWindow;
  decoder.emit(vectorized<replace_high_half>, {to}, {{from.operand, Type::kU32}}, Flow::kMoves,
               to_space ? 0 : window);
}

void decode_is_in_space(Decoder& decoder) {
  using enum Question;
  constexpr Question kQuestions[] = {kGlobal, kOwnShared, kOwnShared, kClusterShared,
                                     kLocal,  kParameter, kParameter};
  const auto named = decoder.take_one_of(
      {"global", "shared", "shared::cta", "shared::cluster", "local", "param", "param::entry"});
  if (!named) decoder.refuse();
  decoder.emit(is_in_space, {{decoder.operand(0), Type::kPred}}, {{decoder.operand(1), Type::kU64}},
               Flow::kComputes, static_cast<u64>(kQuestions[*named]));
}

void decode_map(Decoder& decoder) {
  decoder.take("shared::cluster");
  const Type type = decoder.take_type();
  decoder.emit(ptx::size_of(type) == 8 ? map_to_rank<u64> : map_to_rank<u32>,
               {{decoder.operand(0), type}},
               {{decoder.operand(1), type}, {decoder.operand(2), Type::kU32}, own_rank()});
}

void decode_rank(Decoder& decoder) {
  decoder.take("shared::cluster");
  decoder.take_type();
  decoder.emit(rank_of_address, {{decoder.operand(0), Type::kU32}},
               {{decoder.operand(1), Type::kU32}, own_rank()});
}

// These can't fault and change no value, so doing nothing is all that they ask.
void decode_hint(Decoder& decoder) {
  take_space(decoder);
  take_cache_hints(decoder);
  decoder.take_one_of({"L1", "L2", "tensormap"});
}

void decode_policy(Decoder& decoder) {
  while (!decoder.modifiers_left().empty()) decoder.take(decoder.modifiers_left()[0]);
  decoder.copy({decoder.operand(0), Type::kB64}, {integer_operand(0), Type::kB64});
}

}  // namespace

Forms address_forms() {
  static constexpr InstructionForm kForms[] = {
      {Opcode::kCvta, decode_convert, "every space, with 64-bit addresses"},
      {Opcode::kIsspacep, decode_is_in_space, "every space but .const"},
      {Opcode::kMapa, decode_map, "all"},
      {Opcode::kGetctarank, decode_rank, "all"},
      {Opcode::kPrefetch, decode_hint, "a hint, with no effect"},
      {Opcode::kPrefetchu, decode_hint, "a hint, with no effect"},
      {Opcode::kApplypriority, decode_hint, "a hint, with no effect"},
      {Opcode::kCreatepolicy, decode_policy, "a hint, with no effect"},
  };
  return kForms;
}

}  // namespace gridlock::machine
