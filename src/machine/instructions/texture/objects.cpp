#include "machine/instructions/texture/objects.h"

#include "machine/instructions/memory/modifiers.h"

namespace gridlock::machine {
namespace {

using ptx::Type;

u32 answer(const Texture& texture, u32 query, u32 level) {
  const Image& image = texture.image;
  const Dim3 extent = image.level(std::min(level, image.levels - 1)).extent;
  const std::array answers{extent[0],           extent[1],
                           extent[2],           image.is_layered ? extent[2] : 0,
                           image.levels,        image.channel_type,
                           image.channel_order, texture.sampler.is_normalized ? 1U : 0U};
  return answers[query];
}

void query_image(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  Result<u32> result{};
  for_each_texture(x, op.immediate >> 32, x.read<u64>(op[1]), [&](auto& texture, LaneMask lanes) {
    for (const u32 lane : lanes_of(lanes))
      result.set(lane, answer(texture, static_cast<u32>(op.immediate), x.read<u32>(op[2])[lane]));
  });
  x.write(op[0], result);
}

}  // namespace

Geometry take_geometry(Decoder& decoder) {
  constexpr Geometry kGeometries[] = {{1, false, false}, {2, false, false}, {3, false, false},
                                      {1, true, false},  {2, true, false},  {3, false, true},
                                      {3, true, true}};
  const auto named = decoder.take_one_of({"1d", "2d", "3d", "a1d", "a2d", "cube", "acube"});
  if (!named) decoder.refuse();
  return kGeometries[*named];
}

ImageOperand image_operand(Decoder& decoder, const ptx::Operand& operand, Geometry geometry,
                           Type coordinate_type) {
  const std::vector<ptx::Operand>& parts = operand.elements;
  if (operand.kind != ptx::Operand::Kind::kAddress || parts.size() < 2 || parts.size() > 3)
    decoder.refuse();
  std::span<const ptx::Operand> given = parts.back().elements;
  if (parts.back().kind != ptx::Operand::Kind::kVector) given = {&parts.back(), 1};
  const u32 first = geometry.is_layered ? 1 : 0;
  if (given.size() < first + geometry.dimensions) decoder.refuse();

  const Typed zero{integer_operand(0), coordinate_type};
  ImageOperand image{{zero, zero, zero},
                     word(geometry.is_layered ? given[0] : integer_operand(0)),
                     {parts[0], Type::kU64},
                     std::nullopt};
  for (u32 axis = 0; axis < geometry.dimensions; ++axis)
    image.at[axis].operand = given[first + axis];
  if (parts.size() == 3) image.sampler = word(parts[1]);
  return image;
}

u32 add_descriptor_site(Decoder& decoder) {
  return decoder.add_site({.kind = Site::Kind::kLoad,
                           .space = ptx::Space::kGlobal,
                           .type = Type::kU8,
                           .size = 1,
                           .element_size = 1});
}

Fault fault_outside(const Execution& x, u32 site, u32 lane, const Outside& outside) {
  return {.kind = Fault::Kind::kOutsideImage,
          .at = x.place(site, lane),
          .subject = {.array = outside.axis, .offset = outside.coordinate, .size = outside.extent}};
}

void decode_image_query(Decoder& decoder) {
  const ptx::Operand level = decoder.take("level") ? decoder.operand(2) : integer_operand(0);
  const auto query =
      decoder.take_one_of({"width", "height", "depth", "array_size", "num_mipmap_levels",
                           "channel_data_type", "channel_order", "normalized_coords"});
  if (!query || decoder.take_type() != Type::kB32 || decoder.operand(1).elements.size() != 1)
    decoder.refuse();
  decoder.emit_at_site(Control::kNone, query_image, {word(decoder.operand(0))},
                       {{decoder.operand(1).elements[0], Type::kU64}, word(level)},
                       u64{add_descriptor_site(decoder)} << 32 | *query);
}

}  // namespace gridlock::machine
