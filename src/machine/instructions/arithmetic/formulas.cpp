#include "machine/instructions/arithmetic/formulas.h"

namespace gridlock::machine::arithmetic::formula {

using native::apply;
using native::less;
using enum Primitive;

Lanes is_nan(Lanes a) { return apply<kFloatUnordered>(a, a); }

Lanes canonical(Lanes a) { return choose(is_nan(a), 0x7fffffff, a); }

Lanes any_nan(Lanes a) {
  const native::Node node = a.graph->nodes()[a.id];
  if (node.primitive != kSelect) return a;
  const native::Node test = a.graph->nodes()[node.operands[0]],
                     if_nan = a.graph->nodes()[node.operands[1]];
  const u16 number = node.operands[2];
  const bool only_changes_nan = test == native::Node{kFloatUnordered, 2, {number, number}} &&
                                if_nan == native::Node{.primitive = kConstant, .value = 0x7fffffff};
  return only_changes_nan ? Lanes(a.graph, number) : a;
}

Lanes flush(Lanes a) { return a & ~(equal(a & 0x7f800000, 0) >> 1); }

Lanes reciprocal(Lanes a) { return apply<kFloatDivide>(std::bit_cast<u32>(1.0F), a); }

Lanes widen_half(Lanes a, bool is_bf16) {
  if (is_bf16) return a << 16;
  const Lanes magnitude = a & 0x7fff;
  const Lanes rebiased = (magnitude << 13) +
                         choose(less<s32>(magnitude, 0x7c00), (127U - 15) << 23, (255U - 31) << 23);
  const Lanes subnormal =
      apply<kFloatMultiply>(apply<kFloatOfSigned>(magnitude), std::bit_cast<u32>(0x1p-24F));
  return (a & 0x8000) << 16 | choose(less<s32>(magnitude, 0x400), subnormal, rebiased);
}

Lanes narrow_to_half(Lanes a, bool is_bf16) {
  a = any_nan(a);
  if (is_bf16) return choose(is_nan(a), 0x7fff, (a + 0x7fff + (a >> 16 & 1)) >> 16);
  const Lanes magnitude = a & 0x7fffffff;
  const Lanes subnormal = apply<kFloatAdd>(magnitude, std::bit_cast<u32>(0.5F)) - 0x3f000000;
  const Lanes normal = (magnitude + (0xfff - ((127U - 15) << 23)) + (magnitude >> 13 & 1)) >> 13;
  const Lanes rounded =
      choose(less<s32>(magnitude, 0x38800000), subnormal, apply<kMin>(normal, 0x7c00U));
  return choose(is_nan(a), 0x7fff, (a >> 16 & 0x8000) | rounded);
}

}  // namespace gridlock::machine::arithmetic::formula
