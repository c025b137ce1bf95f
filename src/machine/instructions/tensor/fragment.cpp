#include "machine/instructions/tensor/fragment.h"

#include <fmt/core.h>

namespace gridlock::machine::arithmetic {

Shape take_shape(Decoder& decoder) {
  // clang-format off
  constexpr Shape kShapes[] = {
      {16, 8, 16}, {16, 8, 8}, {16, 8, 4}, {16, 8, 32}, {16, 8, 64}, {16, 8, 128}, {16, 8, 256},
      {8, 8, 4}, {8, 8, 16}, {8, 8, 32}, {8, 8, 128},
      {16, 16, 16}, {16, 16, 8}, {32, 8, 16}, {8, 32, 16}};
  // clang-format on
  for (const Shape shape : kShapes) {
    if (decoder.take(fmt::format("m{}n{}k{}", shape.m, shape.n, shape.k))) return shape;
  }
  decoder.refuse();
}

Element take_element(Decoder& decoder) {
  const auto index = decoder.take_one_of(
      {"f16", "bf16", "tf32", "f32", "f64", "e4m3", "e5m2", "s32", "s8", "u8", "s4", "u4", "b1"});
  if (!index) decoder.refuse();
  return static_cast<Element>(*index);
}

bool take_row_major(Decoder& decoder) {
  const auto layout = decoder.take_one_of({"row", "col"});
  require(decoder, layout.has_value());
  return layout == 0;
}

void take_sync_aligned(Decoder& decoder) {
  require(decoder, decoder.take("sync"));
  decoder.take("aligned");
}

std::span<const Operand> registers_of(const Decoder& decoder, std::size_t index,
                                      const Fragment& fragment) {
  const Operand& operand = decoder.operand(index);
  const std::size_t count = operand.elements.size();
  const bool may_repeat = fragment.element == Element::kF16 && count == 8;
  require(decoder,
          operand.kind == Operand::Kind::kVector && fragment.length >= 4 * fragment.run &&
              (count == fragment.registers() || (may_repeat && count > fragment.registers())));
  return operand.elements;
}

}  // namespace gridlock::machine::arithmetic
