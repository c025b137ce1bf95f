// What a row of arithmetic operations computes, as a graph of the primitives that a CPU's vectors
// have. Values that no register of the warp needs never reach memory.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "isa/op.h"

namespace gridlock::isa::native {

// Each works on 32 bits of every lane. A shift by 32 or more shifts everything out, and a
// comparison gives all ones or zero.
// clang-format off
enum class Primitive : u8 {
  kLoad, kConstant, kStore,
  kCursorWords, kReadCursor,  // see loading_row.h
  kAdd, kSubtract, kMultiply, kMultiplyHigh, kMultiplyHighSigned,
  kAnd, kOr, kXor, kShiftLeft, kShiftRight, kShiftRightSigned,
  kMin, kMax, kMinSigned, kMaxSigned, kEqual, kLessSigned,
  kSelect,  // by the first operand, which must be all ones or zero
  kFloatAdd, kFloatSubtract, kFloatMultiply, kFloatDivide, kFloatFma, kFloatRoot, kFloatOfSigned,
  kFloatEqual, kFloatLess, kFloatLessOrEqual, kFloatUnordered,
};
// clang-format on

struct Node {
  Primitive primitive;
  u8 count = 0;
  std::array<u16, 3> operands{};  // earlier nodes
  u32 value = 0;  // of a constant; the slot of a load or a store; an offset in a cursor
  u8 cursor = 0;

  std::span<const u16> inputs() const { return {operands.data(), count}; }
  bool operator==(const Node&) const = default;
};

class Graph;

// A node, or a number that will become one.
struct Lanes {
  Lanes(u32 number) : id(number) {}  // NOLINT(google-explicit-constructor)
  Lanes(Graph* owner, u32 node) : graph(owner), id(node) {}

  Graph* graph = nullptr;
  u32 id;
};

class Graph {
 public:
  Lanes constant(u32 value) { return add({.primitive = Primitive::kConstant, .value = value}); }
  Lanes read(Slot slot);
  Lanes read(u32 cursor, u32 offset);
  void write(Slot slot, Lanes value);
  // Nothing will read what was written there.
  void discard(Slot slot);

  // Simple results are folded, and none is computed twice.
  static Lanes apply(Primitive primitive, std::initializer_list<Lanes> operands);

  const std::vector<Node>& nodes() const { return nodes_; }
  // By node: whether it is a store that stands, or one depends on it.
  std::vector<bool> find_needed() const;

 private:
  struct Written {
    Slot slot;
    u32 store;
  };

  Lanes add(const Node& node);
  Lanes simplify(const Node& node);

  std::vector<Node> nodes_;
  std::vector<Written> written_;  // the latest store to each slot
};

}  // namespace gridlock::isa::native
