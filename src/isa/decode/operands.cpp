// Where each kind of operand lies: the part of Lowering that makes slots.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "isa/addresses.h"
#include "isa/decode/lowering.h"
#include "isa/target.h"

namespace gridlock::isa {
namespace {

using ptx::Space;
using ptx::Type;

// As the lanes hold it: converted to the type, and extended to a plane.
u64 literal_bits(const ptx::Operand& literal, Type type) {
  const auto bits = static_cast<u64>(literal.value);
  if (type == Type::kPred) return bits != 0 ? ~u64{0} : 0;
  if (type == Type::kF32 && literal.kind != ptx::Operand::Kind::kFloat32) {
    return std::bit_cast<u32>(literal.kind == ptx::Operand::Kind::kFloat64
                                  ? static_cast<float>(std::bit_cast<double>(bits))
                                  : static_cast<float>(literal.value));
  }
  if (type == Type::kF64 && literal.kind != ptx::Operand::Kind::kFloat64) {
    return std::bit_cast<u64>(literal.kind == ptx::Operand::Kind::kFloat32
                                  ? double{std::bit_cast<float>(static_cast<u32>(bits))}
                                  : static_cast<double>(literal.value));
  }
  const u32 spare = 64 - 8 * std::min(ptx::size_of(type), 8U);
  return ptx::is_signed(type) ? static_cast<s64>(bits << spare) >> spare : bits << spare >> spare;
}

struct Specials {
  std::map<std::string, Slot, std::less<>> planes{
      {"%laneid", slot_at(Bank::kWarp, kLaneId)},
      {"%warpid", slot_at(Bank::kWarp, kWarpId)},
      {"%lanemask_eq", slot_at(Bank::kWarp, kLanemaskEq)},
      {"%lanemask_lt", slot_at(Bank::kWarp, kLanemaskLt)},
      {"%lanemask_le", slot_at(Bank::kWarp, kLanemaskLe)},
      {"%lanemask_gt", slot_at(Bank::kWarp, kLanemaskGt)},
      {"%lanemask_ge", slot_at(Bank::kWarp, kLanemaskGe)},
      {"%smid", slot_at(Bank::kBlock, kSmId)},
      {"%cluster_ctarank", slot_at(Bank::kBlock, kClusterRank)},
  };
  std::map<std::string, Constant, std::less<>> constants{
      {"%nwarpid", {.value = 64}},
      {"%gridid", {.value = 1}},
      {"%nsmid", {Constant::Kind::kSms}},
      {"%cluster_nctarank", {Constant::Kind::kClusterBlocks}},
      {"%is_explicit_cluster", {Constant::Kind::kExplicitCluster}},
      {"%dynamic_smem_size", {Constant::Kind::kDynamicSharedBytes}},
      {"%total_smem_size", {Constant::Kind::kTotalSharedBytes}},
      {"%aggr_smem_size", {Constant::Kind::kTotalSharedBytes}},
      {"%reserved_smem_offset_cap", {.value = kSm90.shared_bytes_reserved_per_block}},
  };

  Specials() {
    for (u32 axis = 0; axis < 3; ++axis) {
      const std::string suffix = {'.', "xyz"[axis]};
      planes["%tid" + suffix] = slot_at(Bank::kWarp, kTid + axis);
      planes["%ctaid" + suffix] = slot_at(Bank::kBlock, kCtaid + axis);
      planes["%clusterid" + suffix] = slot_at(Bank::kBlock, kClusterId + axis);
      planes["%cluster_ctaid" + suffix] = slot_at(Bank::kBlock, kClusterCtaid + axis);
      constants["%ntid" + suffix] = {Constant::Kind::kBlockSize, 0, axis};
      constants["%nctaid" + suffix] = {Constant::Kind::kGridSize, 0, axis};
      constants["%cluster_nctaid" + suffix] = {Constant::Kind::kClusterSize, 0, axis};
      constants["%nclusterid" + suffix] = {Constant::Kind::kClusterCount, 0, axis};
    }
    for (u32 i = 0; i < 32; ++i) {
      constants[fmt::format("%envreg{}", i)] = {Constant::Kind::kEnvironment, 0, i};
    }
  }
};

}  // namespace

Slot Lowering::source_slot(const Typed& source) {
  switch (source.operand.kind) {
    case ptx::Operand::Kind::kRegister:
      return register_slot(source);
    case ptx::Operand::Kind::kSpecial:
      return special_slot(source);
    case ptx::Operand::Kind::kVariable:
    case ptx::Operand::Kind::kSymbol:
      return address_slot(source.operand, planes_for(source.type));
    case ptx::Operand::Kind::kInteger:
    case ptx::Operand::Kind::kFloat32:
    case ptx::Operand::Kind::kFloat64:
    case ptx::Operand::Kind::kSink:
      return builder_.literal(literal_bits(source.operand, source.type), planes_for(source.type));
    default:
      refuse();
  }
}

Slot Lowering::register_slot(const Typed& source) {
  ptx::Operand operand = source.operand;
  if (planes_for(source.type) > planes_for(register_type(operand))) refuse();
  if (std::exchange(operand.negated, false)) {
    const ptx::Operand inverse = temporary(Type::kPred);
    add_step(Control::kNone, intrinsics().invert, {{inverse, Type::kPred}},
             {{operand, Type::kPred}}, 0);
    operand = inverse;
  }
  return bound_[operand.index].value_or(slot_at(Bank::kFrame, operand.index));
}

ptx::Operand Lowering::bound_to(Slot slot, Type type) {
  ptx::Operand operand = temporary(type);
  bound_.back() = slot;
  return operand;
}

Slot Lowering::special_slot(const Typed& source) {
  static const Specials& kSpecials = *new Specials;  // still needed while the process exits
  const std::string& name = source.operand.name;
  const u32 planes = planes_for(source.type);
  if (const auto found = kSpecials.planes.find(name); found != kSpecials.planes.end()) {
    if (planes != 1) refuse();
    return found->second;
  }
  if (const auto found = kSpecials.constants.find(name); found != kSpecials.constants.end()) {
    std::vector<Constant> parts(planes);
    parts[0] = found->second;
    return builder_.constant(parts);
  }
  if (name.starts_with("%reserved_smem_offset_")) {
    const u32 offset = name.ends_with("_end") ? kSm90.shared_bytes_reserved_per_block : 0;
    return shared_address(builder_.reserved_shared_array(), offset, planes);
  }
  if (!name.starts_with("%clock") && !name.starts_with("%globaltimer")) {
    refuse_because(fmt::format("the special register {} is not supported", name));
  }
  if (planes > 2) refuse();
  const ptx::Operand time = temporary(Type::kU64);
  emit_at_site(Control::kNone, intrinsics().read_clock, {{time, Type::kU64}}, {},
               name.ends_with("_hi") ? 32 : 0)
      .kind = Site::Kind::kClock;
  return slot_at(Bank::kFrame, time.index);
}

const Symbol* Lowering::symbol(const ptx::Operand& operand) const {
  return operand.kind == ptx::Operand::Kind::kSymbol
             ? builder_.linked().find(function_.part, operand.name)
             : nullptr;
}

std::optional<Space> Lowering::space_of(const ptx::Operand& operand) const {
  if (operand.kind == ptx::Operand::Kind::kVariable) return variables_[operand.index].space;
  const Symbol* const found = symbol(operand);
  if (found == nullptr || found->variable == nullptr) return std::nullopt;
  return found->variable->space;
}

Slot Lowering::shared_address(u32 array, s64 offset, u32 planes) {
  std::vector<Constant> parts(planes);
  parts[0] = {Constant::Kind::kSharedArray, static_cast<u32>(offset), array};
  return builder_.constant(parts);
}

Slot Lowering::address_slot(const ptx::Operand& operand, u32 planes) {
  if (operand.kind == ptx::Operand::Kind::kSymbol) {
    const Symbol* const found = symbol(operand);
    if (found == nullptr) refuse_because(fmt::format("{} is not defined in the PTX", operand.name));
    if (space_of(operand) == Space::kShared) {
      return shared_address(builder_.shared_array(*found->variable), operand.value, planes);
    }
    return builder_.literal(found->address + operand.value, planes);
  }
  const Variable variable = variables_[operand.index];
  const s64 offset = variable.offset + operand.value;
  switch (variable.space) {
    case Space::kShared:
      return shared_address(builder_.shared_array(*variable.declaration), operand.value, planes);
    case Space::kParam:
      return builder_.literal(in_window(kParameterWindow, kFirstPrivateAddress + offset), planes);
    case Space::kLocal: {
      if (in_kernel()) return builder_.literal(kFirstPrivateAddress + offset, planes);
      if (planes > 2) refuse();
      const ptx::Operand address = temporary(Type::kU64);
      add_step(Control::kNone, intrinsics().read_local_base, {{address, Type::kU64}}, {}, offset);
      return slot_at(Bank::kFrame, address.index);
    }
    default:
      refuse_because(
          fmt::format("{}: a global or constant variable inside a function is not supported",
                      variable.declaration->name));
  }
}

AddressOperand Lowering::address(const ptx::Operand& operand, Space space) {
  if (operand.kind != ptx::Operand::Kind::kAddress || operand.elements.size() > 1) refuse();
  ptx::Operand base = operand.elements.empty() ? integer_operand(0) : operand.elements[0];
  s64 offset = operand.value;
  space = space_of(base).value_or(space);
  if (const std::optional<LocalRange> local = local_range(base)) {
    offset += local->offset + base.value;
    base = local_base_;
  }
  // A function's parameters lie in local memory. A kernel's have generic addresses.
  if (space == Space::kParam) space = in_kernel() ? Space::kGeneric : Space::kLocal;
  if (space == Space::kConst) space = Space::kGlobal;
  const bool narrow = space == Space::kShared || space == Space::kLocal;
  return {{base, narrow ? Type::kU32 : Type::kU64}, offset, space};
}

std::optional<LocalRange> Lowering::local_range(const ptx::Operand& operand) const {
  if (operand.kind != ptx::Operand::Kind::kVariable || space_of(operand) != Space::kLocal)
    return std::nullopt;
  return LocalRange{variables_[operand.index].offset, variables_[operand.index].size};
}

std::optional<ptx::Operand> Lowering::argument_at(const ptx::Operand& address, u32 skip,
                                                  Type type) {
  if (address.elements.size() != 1 || address.elements[0].kind != ptx::Operand::Kind::kVariable)
    return {};
  const Variable& variable = variables_[address.elements[0].index];
  const s64 offset = variable.offset + address.elements[0].value + address.value + skip;
  const u32 size = ptx::size_of(type);
  const u64 limit = builder_.kernel().argument_bytes;
  if (variable.space != Space::kParam || offset < 0 || static_cast<u64>(offset) + size > limit) {
    return {};
  }
  std::vector<Constant> parts;
  for (u32 at = 0; at < size; at += 4) {
    parts.push_back({Constant::Kind::kArgument, ptx::is_signed(type) ? 1U : 0U,
                     static_cast<u32>(offset) + at, std::min(size, 4U)});
  }
  return bound_to(builder_.constant(parts), type);
}

}  // namespace gridlock::isa
