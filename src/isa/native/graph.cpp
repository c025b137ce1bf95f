#include "isa/native/graph.h"

#include <algorithm>
#include <optional>
#include <span>

namespace gridlock::isa::native {
namespace {

std::optional<u32> fold(Primitive primitive, u32 a, u32 b) {
  switch (primitive) {
    case Primitive::kAdd:
      return a + b;
    case Primitive::kSubtract:
      return a - b;
    case Primitive::kAnd:
      return a & b;
    case Primitive::kOr:
      return a | b;
    case Primitive::kXor:
      return a ^ b;
    case Primitive::kShiftLeft:
      return b < 32 ? a << b : 0;
    case Primitive::kShiftRight:
      return b < 32 ? a >> b : 0;
    default:
      return std::nullopt;
  }
}

}  // namespace

Lanes Graph::add(const Node& node) {
  const u32 id = std::ranges::find(nodes_, node) - nodes_.begin();
  if (id == nodes_.size()) nodes_.push_back(node);
  return {this, id};
}

Lanes Graph::read(Slot slot) {
  const auto written = std::ranges::find(written_, slot, &Written::slot);
  if (written != written_.end()) return {this, nodes_[written->store].operands[0]};
  return add({.primitive = Primitive::kLoad, .value = static_cast<u32>(slot)});
}

Lanes Graph::read(u32 cursor, u32 offset) {
  const auto index = static_cast<u8>(cursor);
  const Lanes words = add({.primitive = Primitive::kCursorWords, .cursor = index});
  return add({Primitive::kReadCursor, 1, {static_cast<u16>(words.id)}, offset, index});
}

void Graph::write(Slot slot, Lanes value) {
  if (value.graph == nullptr) value = constant(value.id);
  discard(slot);
  written_.push_back({slot, static_cast<u32>(nodes_.size())});
  nodes_.push_back({Primitive::kStore, 1, {static_cast<u16>(value.id)}, static_cast<u32>(slot)});
}

void Graph::discard(Slot slot) {
  std::erase_if(written_, [&](const Written& written) { return written.slot == slot; });
}

Lanes Graph::apply(Primitive primitive, std::initializer_list<Lanes> operands) {
  const Lanes* const of_graph = std::ranges::find_if(operands, &Lanes::graph);
  if (of_graph == operands.end())
    return fold(primitive, operands.begin()->id, std::rbegin(operands)->id).value();
  Graph& graph = *of_graph->graph;
  Node node{primitive};
  for (const Lanes operand : operands)
    node.operands[node.count++] =
        operand.graph != nullptr ? operand.id : graph.constant(operand.id).id;
  return graph.simplify(node);
}

Lanes Graph::simplify(const Node& node) {
  using enum Primitive;
  if (node.count != 2) return add(node);
  const auto known = [&](u32 operand) {
    const Node& source = nodes_[node.operands[operand]];
    return source.primitive == kConstant ? std::optional(source.value) : std::nullopt;
  };
  const std::optional<u32> a = known(0), b = known(1);
  const Primitive primitive = node.primitive;
  if (const std::optional<u32> value = a && b ? fold(primitive, *a, *b) : std::nullopt)
    return constant(*value);
  const bool shifts = primitive == kShiftLeft || primitive == kShiftRight;
  const bool joins = primitive == kAdd || primitive == kOr || primitive == kXor;
  if ((shifts && (b >= 32U || a == 0U)) ||
      ((primitive == kAnd || primitive == kMultiply) && (a == 0U || b == 0U)))
    return constant(0);
  if (((joins || shifts || primitive == kSubtract) && b == 0U) || (primitive == kAnd && b == ~0U))
    return {this, node.operands[0]};
  return joins && a == 0U ? Lanes(this, node.operands[1]) : add(node);
}

std::vector<bool> Graph::find_needed() const {
  std::vector<bool> needed(nodes_.size());
  for (const Written& written : written_) needed[written.store] = true;
  for (std::size_t id = nodes_.size(); id-- > 0;) {
    if (!needed[id]) continue;
    for (const u32 operand : nodes_[id].inputs()) needed[operand] = true;
  }
  return needed;
}

}  // namespace gridlock::isa::native
