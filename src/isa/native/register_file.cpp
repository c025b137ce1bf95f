#include "isa/native/register_file.h"

#include <algorithm>
#include <span>
#include <utility>

namespace gridlock::isa::native {
namespace {

class RegisterFile {
 public:
  RegisterFile(const Graph& graph, u32 registers)
      : nodes_(graph.nodes()),
        needed_(graph.find_needed()),
        values_(nodes_.size()),
        held_(registers, kNothing) {
    for (u32 id = nodes_.size(); id-- > 0;) {
      const Node& node = nodes_[id];
      const bool is_source = node.count == 0;
      values_[id].home = is_source ? Home::kSource : Home::kNone;
      if (!needed_[id]) continue;
      for (const u32 operand : node.inputs()) values_[operand].uses.push_back(id);
    }
  }

  std::vector<Move> assign() && {
    for (u32 id = 0; id < nodes_.size(); ++id) {
      const Node& node = nodes_[id];
      if (!needed_[id] || node.count == 0) continue;
      Move move{Move::Kind::kCompute, id};
      for (u32 i = 0; i < node.count; ++i) move.from[i] = fetch(node.operands[i]);
      if (node.primitive == Primitive::kStore) rescue_load_of(node.value, id);
      for (const u32 operand : node.inputs()) values_[operand].uses.pop_back();
      if (node.primitive != Primitive::kStore) move.to = take_register(id);
      moves_.push_back(move);
    }
    return std::move(moves_);
  }

 private:
  static constexpr u32 kNothing = ~u32{0};

  // Where a value can be had from, if no register holds it.
  enum class Home : u8 { kNone, kSource, kStack };
  struct Value {
    std::vector<u32> uses;  // those to come, the next one last
    Home home = Home::kNone;
  };

  u32 next_use(u32 id) const {
    return id == kNothing || values_[id].uses.empty() ? kNothing : values_[id].uses.back();
  }

  // The operands at hand are needed soonest, and so keep theirs.
  u8 take_register(u32 id) {
    const auto held =
        std::ranges::max_element(held_, {}, [&](u32 other) { return next_use(other); });
    const auto index = static_cast<u8>(held - held_.begin());
    if (const u32 old = std::exchange(*held, id);
        next_use(old) != kNothing && values_[old].home == Home::kNone) {
      moves_.push_back({Move::Kind::kSpill, old, index});
      values_[old].home = Home::kStack;
    }
    return index;
  }

  u8 fetch(u32 id) {
    if (const auto held = std::ranges::find(held_, id); held != held_.end())
      return held - held_.begin();
    const u8 index = take_register(id);
    moves_.push_back(
        {values_[id].home == Home::kStack ? Move::Kind::kReload : Move::Kind::kCompute, id, index});
    return index;
  }

  // A copy may have passed on what the slot holds now, to be used after the store.
  void rescue_load_of(u32 slot, u32 store) {
    const u32 id = std::ranges::find(nodes_, Node{.primitive = Primitive::kLoad, .value = slot}) -
                   nodes_.begin();
    if (id > store || next_use(id) == kNothing || values_[id].home != Home::kSource) return;
    fetch(id);
    values_[id].home = Home::kNone;
  }

  const std::vector<Node>& nodes_;
  std::vector<bool> needed_;
  std::vector<Value> values_;  // by node
  std::vector<u32> held_;      // by register
  std::vector<Move> moves_;
};

}  // namespace

std::vector<Move> assign_registers(const Graph& graph, u32 registers) {
  return RegisterFile(graph, registers).assign();
}

}  // namespace gridlock::isa::native
