// atom and red.
#include <atomic>
#include <cmath>

#include "base/half_float.h"
#include "machine/instruction_set.h"
#include "machine/instructions/float.h"
#include "machine/instructions/load_store.h"
#include "machine/instructions/modifiers.h"
#include "machine/spin.h"
#include "machine/undefined.h"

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

u64 combine_floats(const Site& site, bool in_global, u64 old, u64 operand) {
  if (site.type == Type::kF64) {
    return std::bit_cast<u64>(std::bit_cast<double>(old) + std::bit_cast<double>(operand));
  }
  if (site.type == Type::kF32) {
    const auto a = std::bit_cast<float>(static_cast<u32>(old));
    const auto b = std::bit_cast<float>(static_cast<u32>(operand));
    // The L2's adder has no subnormals; shared memory's does.
    const float sum = in_global ? flush(flush(a) + flush(b)) : a + b;
    return std::isnan(sum) ? 0x7FFFFFFF : std::bit_cast<u32>(sum);
  }
  const bool is_bf16 = site.type == Type::kBf16 || site.type == Type::kBf16x2;
  u64 result = 0;
  for (u32 shift = 0; shift < 8U * site.size; shift += 16) {
    result |= u64{combine_halves(site.atomic_op, is_bf16, old >> shift, operand >> shift)} << shift;
  }
  return result;
}

// All but exch and cas. Both values are zero-extended.
u64 combine(const Site& site, bool in_global, u64 old, u64 operand) {
  if (ptx::is_float(site.type)) return combine_floats(site, in_global, old, operand);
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

struct Value {
  u64 low = 0;
  u64 high = 0;
  bool operator==(const Value&) const = default;
};

Value read_value(const Execution& x, Slot slot, u32 lane, u32 size) {
  const Plane* const planes = x.planes(slot);
  if (size <= 4) return {size == 4 ? planes[0][lane] : planes[0][lane] & 0xFFFF};
  return {Source<u64>{planes}[lane], size == 16 ? Source<u64>{planes + 2}[lane] : 0};
}

template <class T>
void combine_beside_other_threads(const Site& site, std::byte* at, u64 operand) {
  const std::atomic_ref word(*reinterpret_cast<T*>(at));
  T old = word.load(std::memory_order_relaxed);
  while (!word.compare_exchange_weak(old, combine(site, true, old, operand),
                                     std::memory_order_relaxed)) {
  }
}

void update_lane(Execution& x, const Op& op, Access& access, u32 lane) {
  const Site& site = *access.site;
  const bool in_global = access.owner == nullptr;
  std::byte* const at = access.data + access.offsets[lane];
  Value value = read_value(x, op[op.destinations + 1], lane, access.size);
  if (in_global && x.stage->workers > 1) {
    if (has_lane(x.warp->watched, lane)) note_effect(*x.warp, lane_bit(lane));
    if (access.size == 4) return combine_beside_other_threads<u32>(site, at, value.low);
    return combine_beside_other_threads<u64>(site, at, value.low);
  }
  Value old;
  std::memcpy(static_cast<void*>(&old), at, access.size);
  if (site.atomic_op == AtomicOp::kCas) {
    if (old != value) access.writes &= ~lane_bit(lane);
    value = old == value ? read_value(x, op[op.destinations + 2], lane, access.size) : old;
  } else if (site.atomic_op != AtomicOp::kExch) {
    value.low = combine(site, in_global, old.low, value.low);
  }
  const auto* const bytes = reinterpret_cast<const std::byte*>(&value);
  if (has_lane(x.warp->watched, lane)) note_write(x, access, lane, bytes);
  std::memcpy(at, bytes, access.size);
  write_through_l1(x, access, lane);
  if (!site.returns) return;
  for (u32 plane = 0; 4 * plane < access.size; ++plane) {
    x.destination(op[0])[plane][lane] = (plane < 2 ? old.low : old.high) >> 32 * (plane % 2);
  }
}

// A histogram's, which is by far the most frequent.
void add_words(const Execution& x, const Op& op, const Access& access) {
  const Plane& terms = *x.planes(op[op.destinations + 1]);
  const auto word = [&, data = access.data](u32 lane) -> u32& {
    return *reinterpret_cast<u32*>(data + access.offsets[lane]);
  };
  if (access.owner == nullptr && x.stage->workers > 1) {
    for (const u32 lane : lanes_of(access.lanes)) {
      std::atomic_ref(word(lane)).fetch_add(terms[lane], std::memory_order_relaxed);
    }
  } else if (access.lanes == kAllLanes) {
#pragma GCC unroll 32
    for (u32 lane = 0; lane < kWarpSize; ++lane) word(lane) += terms[lane];
  } else {
    for (const u32 lane : lanes_of(access.lanes)) word(lane) += terms[lane];
  }
}

void atomic(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  const LaneMask faulted = for_each_access(x, addresses_of(x, op), [&](Access& access) {
    const Site& site = *access.site;
    if (access.allocation == nullptr) {
      x.outcome.faults.add({.kind = Fault::Kind::kRestricted,
                            .at = x.place(op.site, first_lane(access.lanes)),
                            .subject = {.kind = Subject::Kind::kLocal, .size = access.size}});
      throw LaunchEnds{Ending::kIllegalAddress};
    }
    if (access.owner == nullptr && !site.commutes()) x.leave_isolation();
    prepare_write(x, op, access);
    if (!x.warp->probes.empty() && site.facts->result_used) note_read(x, access);
    if (!all_defined(access)) {
      for (const u32 lane : lanes_of(access.lanes)) update_undefined(x, op, access, lane);
    }
    if (site.atomic_op == AtomicOp::kAdd && (site.type == Type::kU32 || site.type == Type::kS32) &&
        !site.facts->result_used && x.l1.empty() && x.warp->watched == 0) {
      add_words(x, op, access);
    } else {
      for (const u32 lane : lanes_of(access.lanes)) update_lane(x, op, access, lane);
    }
    x.refresh_l1(site);
    x.tell(access);
  });
  if (faulted != 0) clear_destinations(x, op, faulted);
}

bool exists(AtomicOp operation, Type type) {
  const u32 size = ptx::size_of(type);
  if (type == Type::kF32 || type == Type::kF64) return operation == AtomicOp::kAdd;
  if (ptx::is_float(type)) return operation <= AtomicOp::kMax;
  if (operation == AtomicOp::kCas) return size >= 2;
  return size == 4 || size == 8 || (operation == AtomicOp::kExch && size == 16);
}

void decode_atomic(Lowering& lowering) {
  Site site{.kind = Site::Kind::kAtomic, .returns = lowering.instruction().opcode == "atom"};
  const ptx::Space space = take_space(lowering);
  const u32 count = take_vector_length(lowering);
  site.order = take_order(lowering).value_or(Order::kRelaxed);
  site.scope = take_scope(lowering).value_or(Scope::kGpu);
  const auto named =
      lowering.take_one_of({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"});
  if (!named) lowering.refuse();
  site.atomic_op = static_cast<AtomicOp>(*named + 1);
  lowering.take("noftz");
  take_cache_hints(lowering);
  site.type = lowering.take_type();
  site.size = ptx::size_of(site.type);
  if (!exists(site.atomic_op, site.type)) lowering.refuse();

  const u32 first = site.returns ? 1 : 0;
  AddressOperand address = lowering.address(lowering.operand(first), space);
  const auto values = elements_of(lowering, lowering.operand(first + 1), site.type, count);
  std::vector<Typed> results;
  if (site.returns) results = elements_of(lowering, lowering.operand(0), site.type, count);
  // A vector is atomic element by element.
  for (u32 i = 0; i < count; ++i, address.offset += site.size) {
    std::vector<Typed> result, sources{values[i]};
    if (site.returns) result.push_back(results[i]);
    if (site.atomic_op == AtomicOp::kCas)
      sources.push_back({lowering.operand(first + 2), site.type});
    emit_access(lowering, site, atomic, result, address, sources);
  }
}

}  // namespace

std::vector<MachineForm> atomic_instructions() {
  return {
      {"atom", decode_atomic, "every operation, order and scope; 16 to 128 bits; vectors"},
      {"red", decode_atomic, "as atom; not red.async"},
  };
}

}  // namespace gridlock::machine
