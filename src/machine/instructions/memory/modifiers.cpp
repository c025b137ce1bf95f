#include "machine/instructions/memory/modifiers.h"

#include <algorithm>

namespace gridlock::machine {

ptx::Space take_space(Decoder& decoder) {
  using enum ptx::Space;
  constexpr ptx::Space kSpaces[] = {kGlobal, kConst, kShared, kShared, kShared,
                                    kLocal,  kParam, kParam,  kParam};
  const auto named =
      decoder.take_one_of({"global", "const", "shared", "shared::cta", "shared::cluster", "local",
                           "param", "param::entry", "param::func"});
  return named ? kSpaces[*named] : kGeneric;
}

std::optional<Order> take_order(Decoder& decoder) {
  const auto named = decoder.take_one_of({"weak", "relaxed", "acquire", "release", "acq_rel"});
  return named ? std::optional(static_cast<Order>(*named)) : std::nullopt;
}

std::optional<Scope> take_scope(Decoder& decoder) {
  const auto named = decoder.take_one_of({"cta", "cluster", "gpu", "sys"});
  return named ? std::optional(static_cast<Scope>(*named)) : std::nullopt;
}

u32 take_vector_length(Decoder& decoder) {
  const auto named = decoder.take_one_of({"v2", "v4", "v8"});
  return named ? 2U << *named : 1;
}

void take_cache_hints(Decoder& decoder) {
  while (decoder.take_one_of({"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first",
                              "L1::evict_last", "L1::no_allocate", "L2::evict_normal",
                              "L2::evict_first", "L2::evict_last", "L2::cache_hint", "L2::64B",
                              "L2::128B", "L2::256B"})) {
  }
}

std::vector<Typed> elements_of(Decoder& decoder, const ptx::Operand& operand, ptx::Type type,
                               u32 count) {
  std::vector<Typed> elements;
  if (operand.kind != ptx::Operand::Kind::kVector) elements.push_back({operand, type});
  for (const ptx::Operand& element : operand.elements) elements.push_back({element, type});
  if (elements.size() != count) decoder.refuse();
  return elements;
}

Typed whole_address(Decoder& decoder, const ptx::Operand& operand, ptx::Space space) {
  const auto [base, offset, real_space] = decoder.address(operand, space);
  if (offset == 0) return base;
  Typed sum{decoder.temporary(base.type), base.type};
  decoder.lower({.opcode = "add",
                 .modifiers = {base.type == ptx::Type::kU32 ? "u32" : "u64"},
                 .operands = {sum.operand, base.operand, integer_operand(offset)}});
  return sum;
}

void emit_described(Decoder& decoder, Site site, Control control, Handler run,
                    const std::vector<Typed>& destinations, const std::vector<Typed>& sources,
                    u64 immediate) {
  Site& emitted = decoder.emit_at_site(control, run, destinations, sources, immediate);
  site.module = emitted.module;
  site.sources = emitted.sources;
  site.body = emitted.body;
  site.instruction = emitted.instruction;
  emitted = site;
}

void emit_access(Decoder& decoder, Site site, Handler run, const std::vector<Typed>& destinations,
                 const AddressOperand& address, std::vector<Typed> values) {
  site.space = address.space;
  if (site.element_size == 0) site.element_size = site.size;
  if (site.space == ptx::Space::kLocal) site.order = Order::kWeak;
  values.insert(values.begin(), address.base);
  emit_described(decoder, site, site.strong() ? Control::kStrong : Control::kNone, run,
                 destinations, values, address.offset);
}

}  // namespace gridlock::machine
