// atom and red.
#include "machine/instructions/memory/atomic.h"

#include <atomic>
#include <cmath>

#include "base/half_float.h"
#include "machine/instructions/arithmetic/float.h"
#include "machine/instructions/async/completion.h"
#include "machine/instructions/instruction_set.h"
#include "machine/instructions/memory/modifiers.h"
#include "machine/port/port.h"

namespace gridlock::machine {
namespace {

using arithmetic::flush;
using ptx::Type;

u16 combine_halves(AtomicOp operation, bool is_bf16, u16 old, u16 operand) {
  const auto widen = is_bf16 ? bf16_to_float : f16_to_float;
  const float a = widen(old), b = widen(operand);
  const float result = operation == AtomicOp::kAdd   ? a + b
                       : operation == AtomicOp::kMin ? arithmetic::float_extreme<float, false>(a, b)
                                                     : arithmetic::float_extreme<float, true>(a, b);
  return is_bf16 ? float_to_bf16(result) : float_to_f16(result);
}

// The L2's adder has no subnormals; shared memory's does.
inline u32 add_floats(bool flushes, u32 old, u32 operand) {
  const auto a = std::bit_cast<float>(old), b = std::bit_cast<float>(operand);
  const float sum = flushes ? flush(flush(a) + flush(b)) : a + b;
  return std::isnan(sum) ? 0x7FFFFFFF : std::bit_cast<u32>(sum);
}

u64 combine_floats(const Site& site, bool flushes, u64 old, u64 operand) {
  if (site.type == Type::kF64) {
    return std::bit_cast<u64>(std::bit_cast<double>(old) + std::bit_cast<double>(operand));
  }
  if (site.type == Type::kF32) return add_floats(flushes, old, operand);
  const bool is_bf16 = site.type == Type::kBf16 || site.type == Type::kBf16x2;
  u64 result = 0;
  for (u32 shift = 0; shift < 8U * site.size; shift += 16) {
    result |= u64{combine_halves(site.atomic_op, is_bf16, old >> shift, operand >> shift)} << shift;
  }
  return result;
}

using port::Updated;
using port::Updating;

// A lane's operand, as wide as T.
template <class T>
T operand_of(const Updating& updating, u32 source, u32 lane) {
  const Plane* const planes = updating.operands[source];
  if constexpr (std::is_same_v<T, port::Word>) {
    return {Source<u64>{planes}[lane], Source<u64>{planes + 2}[lane]};
  } else {
    return Source<T>{planes}[lane];
  }
}

// change(word, lane) is false if it writes nothing.
template <class T, class Change>
Updated update_each(const Updating& updating, Change change) {
  const Access& access = updating.access;
  Updated updated{};
  access.for_each_lane_in_order([&, data = access.data, found = updating.old](u32 lane) {
    T& word = *reinterpret_cast<T*>(data + access.offsets[lane]);
    const T old = word;
    updated.writes |= LaneMask{change(word, lane)} << lane;
    updated.changes |= LaneMask{word != old} << lane;
    if (found != nullptr) std::memcpy(&(*found)[lane * sizeof(T)], &old, sizeof old);
  });
  return updated;
}

template <class T>
Updated update_concurrently(const Updating& updating) {
  const Access& access = updating.access;
  for (const u32 lane : lanes_of(access.lanes)) {
    const std::atomic_ref word(*reinterpret_cast<T*>(access.data + access.offsets[lane]));
    const T operand = operand_of<T>(updating, 0, lane);
    if (access.site->atomic_op == AtomicOp::kAdd) {
      word.fetch_add(operand, std::memory_order_relaxed);
      continue;
    }
    for (T old = word.load(std::memory_order_relaxed), changed = 0;
         (changed = combine(*access.site, true, old, operand)) != old &&
         !word.compare_exchange_weak(old, changed, std::memory_order_relaxed);) {
    }
  }
  return {access.lanes, access.lanes};
}

template <class T>
Updated update_any(const Updating& updating) {
  const Site& site = *updating.access.site;
  if (site.atomic_op == AtomicOp::kCas) {
    return update_each<T>(updating, [&](T& word, u32 lane) {
      const bool matches = word == operand_of<T>(updating, 0, lane);
      // Half of them may fail, so a branch would be mispredicted.
      T spare;
      T* const places[] = {&spare, &word};
      *places[matches] = operand_of<T>(updating, 1, lane);
      return matches;
    });
  }
  return update_each<T>(updating, [&, flushes = updating.access.is_global()](T& word, u32 lane) {
    const T operand = operand_of<T>(updating, 0, lane);
    if constexpr (std::is_integral_v<T>) {
      word = site.atomic_op == AtomicOp::kExch ? operand : combine(site, flushes, word, operand);
    } else {
      word = operand;
    }
    return true;
  });
}

// The fast twin of update_any for a histogram's atomics and a ticket's, which are the most
// frequent.
Updated add_words(const Updating& updating) {
  const Access& access = updating.access;
  const Plane& terms = *updating.operands[0];
  if (updating.old != nullptr || updating.tells_changes || access.lanes != kAllLanes) {
    return update_each<u32>(updating, [&](u32& word, u32 lane) {
      word += terms[lane];
      return true;
    });
  }
  std::byte* const data = access.data;
#pragma GCC unroll kWarpSize
  for (u32 lane = 0; lane < kWarpSize; ++lane)
    *reinterpret_cast<u32*>(data + access.offsets[lane]) += terms[lane];
  return {kAllLanes, kAllLanes};
}

// Likewise for a gradient's: all lanes add to floats that lie side by side in global memory.
[[gnu::always_inline]] inline Updated add_floats_in_a_row(const Updating& updating) {
  std::byte* const row = updating.access.data + updating.access.offsets[0];
  const Plane& terms = *updating.operands[0];
  Plane old, sums;
  std::memcpy(&old, row, sizeof old);
  for (u32 lane = 0; lane < kWarpSize; ++lane)
    sums[lane] = add_floats(true, old[lane], terms[lane]);
  std::memcpy(row, &sums, sizeof sums);
  if (updating.old != nullptr) std::memcpy(updating.old->data(), &old, sizeof old);
  return {kAllLanes, ~equal_lanes(old, sums)};
}

GRIDLOCK_VECTORIZED Updated apply(const Updating& updating) {
  const Access& access = updating.access;
  const Site& site = *access.site;
  if (updating.is_concurrent)
    return site.size == 4 ? update_concurrently<u32>(updating) : update_concurrently<u64>(updating);
  if (site.size == 4 && site.atomic_op == AtomicOp::kAdd && !ptx::is_float(site.type))
    return add_words(updating);
  if (site.type == Type::kF32 && site.atomic_op == AtomicOp::kAdd &&
      access.follows == kAllLanes << 1 && access.is_global())
    return add_floats_in_a_row(updating);
  return site.size == 4   ? update_any<u32>(updating)
         : site.size == 8 ? update_any<u64>(updating)
         : site.size == 2 ? update_any<u16>(updating)
                          : update_any<port::Word>(updating);
}

void atomic(Registers& registers, const Op& op) { port::update(execution(registers), op, apply); }

void decode_atomic(Decoder& decoder) {
  Site site{.kind = Site::Kind::kAtomic, .returns = decoder.opcode() == Opcode::kAtom};
  const ptx::Space space = take_space(decoder);
  const u32 count = take_vector_length(decoder);
  site.order = take_order(decoder).value_or(Order::kRelaxed);
  site.scope = take_scope(decoder).value_or(Scope::kGpu);
  const std::optional<AtomicOp> operation = take_atomic_op(decoder);
  if (!operation) decoder.refuse();
  site.atomic_op = *operation;
  if (!site.returns && take_async_store(decoder)) site.async = Async::kBarrier;
  take_cache_hints(decoder);
  site.type = decoder.take_type();
  site.size = ptx::size_of(site.type);
  if (!has_atomic(site.atomic_op, site.type)) decoder.refuse();

  const u32 first = site.returns ? 1 : 0;
  AddressOperand address = decoder.address(decoder.operand(first), space);
  const auto values = elements_of(decoder, decoder.operand(first + 1), site.type, count);
  std::vector<Typed> results;
  if (site.returns) results = elements_of(decoder, decoder.operand(0), site.type, count);
  // A vector is atomic element by element.
  for (u32 i = 0; i < count; ++i, address.offset += site.size) {
    std::vector<Typed> result, sources{values[i]};
    if (site.returns) result.push_back(results[i]);
    if (site.atomic_op == AtomicOp::kCas)
      sources.push_back({decoder.operand(first + 2), site.type});
    emit_access(decoder, site, atomic, result, address, sources);
  }
  if (site.async != Async::kNone) emit_completion(decoder, decoder.operand(2), space, site.size);
}

}  // namespace

u64 combine(const Site& site, bool flushes, u64 old, u64 operand) {
  if (ptx::is_float(site.type)) return combine_floats(site, flushes, old, operand);
  const u64 sign = ptx::is_signed(site.type) ? u64{1} << (8 * site.size - 1) : 0;
  switch (site.atomic_op) {
    case AtomicOp::kMin:
      return (operand ^ sign) < (old ^ sign) ? operand : old;
    case AtomicOp::kMax:
      return (operand ^ sign) > (old ^ sign) ? operand : old;
    case AtomicOp::kAnd:
      return old & operand;
    case AtomicOp::kOr:
      return old | operand;
    case AtomicOp::kXor:
      return old ^ operand;
    case AtomicOp::kInc:
      return old >= operand ? 0 : old + 1;
    case AtomicOp::kDec:
      return old == 0 || old > operand ? operand : old - 1;
    default:
      return old + operand;
  }
}

bool has_atomic(AtomicOp operation, Type type) {
  const u32 size = ptx::size_of(type);
  if (type == Type::kF32 || type == Type::kF64) return operation == AtomicOp::kAdd;
  if (ptx::is_float(type))
    return operation == AtomicOp::kAdd || operation == AtomicOp::kMin ||
           operation == AtomicOp::kMax;
  if (operation == AtomicOp::kCas) return size >= 2;
  return size == 4 || size == 8 || (operation == AtomicOp::kExch && size == 16);
}

std::optional<AtomicOp> take_atomic_op(Decoder& decoder) {
  const auto named =
      decoder.take_one_of({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"});
  decoder.take("noftz");
  return named ? std::optional(static_cast<AtomicOp>(*named + 1)) : std::nullopt;
}

Forms atomic_forms() {
  static constexpr InstructionForm kForms[] = {
      {Opcode::kAtom, decode_atomic, "every operation, order and scope; 16 to 128 bits; vectors"},
      {Opcode::kRed, decode_atomic, "as atom; .async, to a peer's shared memory"},
  };
  return kForms;
}

}  // namespace gridlock::machine
