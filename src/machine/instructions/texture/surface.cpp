// suld, sust and suq. One operation finds the texel's address, and a plain load or store follows.
#include <fmt/core.h>

#include "machine/instructions/instruction_set.h"
#include "machine/instructions/memory/modifiers.h"
#include "machine/instructions/texture/objects.h"
#include "machine/instructions/texture/texels.h"

namespace gridlock::machine {
namespace {

using ptx::Type;

// An operation's immediate.
struct Addressing {
  enum class Boundary : u8 { kTrap, kClamp, kZero };

  u32 descriptor_site;
  Geometry geometry;
  Boundary boundary;
  u16 bytes;  // of an access whose x counts bytes; 0 if that counts texels
};

// A size of 0 says that nothing is to be touched. A mask keeps a component that the format holds.
enum Operand : u32 {
  kAddress,
  kSize,
  kFormat,
  kMasks,
  kAt = kMasks + 4,
  kLayer = kAt + 3,
  kHandle
};

// 0 for no access.
memory::Address address_of(Execution& x, const Op& op, const Image& image, u32 lane) {
  const auto how = std::bit_cast<Addressing>(op.immediate);
  const ImageLevel& level = image.first;
  Dim3 extent = level.extent;
  if (how.bytes != 0) extent[0] *= image.format.bytes();
  std::array<s64, 3> at{};
  for (u32 axis = 0; axis < 3; ++axis) {
    at[axis] = x.read<s32>(op[axis == 2 && how.geometry.is_layered ? kLayer : kAt + axis])[lane];
    const s64 last = s64{extent[axis]} - (axis == 0 ? std::max<s64>(how.bytes, 1) : 1);
    if (at[axis] >= 0 && at[axis] <= last) continue;
    if (how.boundary == Addressing::Boundary::kClamp && last >= 0) {
      at[axis] = std::clamp<s64>(at[axis], 0, last);
      continue;
    }
    if (how.boundary != Addressing::Boundary::kTrap) return 0;
    const u32 unit = axis == 0 && how.bytes != 0 ? image.format.bytes() : 1;
    const s64 texel = at[axis] < 0 ? at[axis] - (unit - 1) : at[axis] + extent[axis] - last - 1;
    const Fault fault = fault_outside(x, op.site, lane, {axis, texel / unit, level.extent[axis]});
    // OpenCL leaves it undefined, and a GPU goes on.
    if (how.bytes == 0) {
      x.report(fault);
    } else {
      x.halt(Ending::kIllegalAddress, fault);
    }
    return 0;
  }
  return level.address + at[2] * level.slice_pitch + at[1] * level.row_pitch +
         at[0] * (how.bytes != 0 ? 1 : image.format.bytes());
}

void find_texel(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  Result<u64> addresses{}, formats{};
  Result<u32> sizes{}, masks[4]{};
  const u32 site = std::bit_cast<Addressing>(op.immediate).descriptor_site;
  for_each_texture(x, site, x.read<u64>(op[kHandle]), [&](const Texture& texture, LaneMask lanes) {
    const TexelFormat& format = texture.image.format;
    for (const u32 lane : lanes_of(lanes)) {
      const memory::Address address = address_of(x, op, texture.image, lane);
      addresses.set(lane, address);
      sizes.set(lane, address != 0 ? format.bytes() : 0);
      formats.set(lane, std::bit_cast<u64>(format));
      for (u32 i = 0; i < 4; ++i) masks[i].set(lane, format.swizzle[i] < format.channels ? ~0U : 0);
    }
  });
  x.write(op[kAddress], addresses);
  x.write(op[kSize], sizes);
  x.write(op[kFormat], formats);
  for (u32 i = 0; i < 4; ++i) x.write(op[kMasks + i], masks[i]);
}

// Four words of a texel, from a color and a format.
void encode(Registers& registers, const Op& op) {
  Result<u32> words[4]{};
  for (const u32 lane : lanes_of(registers.active)) {
    Color color;
    for (u32 i = 0; i < 4; ++i) color[i] = registers.read<u32>(op[4 + i])[lane];
    const auto format = std::bit_cast<TexelFormat>(registers.read<u64>(op[8])[lane]);
    const auto texel = std::bit_cast<std::array<u32, 4>>(encode_texel(format, color));
    for (u32 i = 0; i < 4; ++i) words[i].set(lane, texel[i]);
  }
  for (u32 i = 0; i < 4; ++i) registers.write(op[i], words[i]);
}

// Gives the temporaries that hold what find_texel() found.
std::vector<Typed> emit_find_texel(Decoder& decoder, const ptx::Operand& operand, u32 bytes) {
  Addressing how{};
  how.geometry = take_geometry(decoder);
  const auto boundary = decoder.take_one_of({"trap", "clamp", "zero"});
  if (!boundary || how.geometry.is_cube || decoder.instruction().guard) decoder.refuse();
  how.boundary = static_cast<Addressing::Boundary>(*boundary);
  how.bytes = bytes;
  how.descriptor_site = add_descriptor_site(decoder);
  const ImageOperand image = image_operand(decoder, operand, how.geometry, Type::kS32);
  if (image.sampler) decoder.refuse();
  std::vector<Typed> found;
  for (u32 i = 0; i < kAt; ++i) {
    const Type type = i == kAddress || i == kFormat ? Type::kU64 : Type::kU32;
    found.push_back({decoder.temporary(type), type});
  }
  decoder.emit_at_site(Control::kNone, find_texel, found,
                       {image.at[0], image.at[1], image.at[2], image.layer, image.handle},
                       std::bit_cast<u64>(how));
  return found;
}

// Whether the size that was found compares so.
ptx::Operand emit_size_test(Decoder& decoder, const std::vector<Typed>& found,
                            const char* comparison, u32 size) {
  ptx::Operand holds = decoder.temporary(Type::kPred);
  decoder.lower({.opcode = "setp",
                 .modifiers = {comparison, "u32"},
                 .operands = {holds, found[kSize].operand, integer_operand(size)}});
  return holds;
}

void emit_move(Decoder& decoder, bool loads, const ptx::Operand& guard, const ptx::Operand& address,
               std::span<const Typed> values, u32 element_bytes) {
  ptx::Operand data{.kind = ptx::Operand::Kind::kVector};
  for (const Typed& value : values) data.elements.push_back(value.operand);
  const ptx::Operand at = isa::address_operand(address);
  ptx::Instruction move{.opcode = loads ? "ld" : "st",
                        .modifiers = {"global", fmt::format("b{}", 8 * element_bytes)},
                        .guard = guard,
                        .operands = {loads ? data : at, loads ? at : data}};
  if (values.size() > 1) move.modifiers.push_back(fmt::format("v{}", values.size()));
  decoder.lower(move);
}

void decode_formatted_store(Decoder& decoder) {
  if (!decoder.take("v4") || !decoder.take("b32")) decoder.refuse();
  const std::vector<Typed> found = emit_find_texel(decoder, decoder.operand(0), 0);
  std::vector<Typed> sources, words;
  for (const Typed& value : elements_of(decoder, decoder.operand(1), Type::kB32, 4)) {
    // What the format drops may be undefined.
    const ptx::Operand kept = decoder.temporary(Type::kB32);
    decoder.lower({.opcode = "and",
                   .modifiers = {"b32"},
                   .operands = {kept, value.operand, found[kMasks + sources.size()].operand}});
    sources.push_back(word(kept));
    words.push_back(word(decoder.temporary(Type::kB32)));
  }
  sources.push_back(found[kFormat]);
  decoder.emit(encode, words, sources);
  for (u32 size = 1; size <= sizeof(TexelBytes); size *= 2) {
    emit_move(decoder, false, emit_size_test(decoder, found, "eq", size), found[kAddress].operand,
              std::span(words).first((size + 3) / 4), std::min(size, 4U));
  }
}

void decode_surface_access(Decoder& decoder) {
  const bool loads = decoder.opcode() == Opcode::kSuld;
  if (!loads && decoder.take("p")) return decode_formatted_store(decoder);
  if (!decoder.take("b")) decoder.refuse();
  decoder.take_one_of({"ca", "cg", "cs", "cv", "wb", "wt"});
  const u32 count = take_vector_length(decoder);
  const Type type = decoder.take_type();
  const std::vector<Typed> values =
      elements_of(decoder, decoder.operand(loads ? 0 : 1), type, count);
  const std::vector<Typed> found =
      emit_find_texel(decoder, decoder.operand(loads ? 1 : 0), count * ptx::size_of(type));
  for (u32 i = 0; loads && i < count; ++i) decoder.copy(values[i], {integer_operand(0), type});
  emit_move(decoder, loads, emit_size_test(decoder, found, "ne", 0), found[kAddress].operand,
            values, ptx::size_of(type));
}

}  // namespace

Forms surface_forms() {
  static constexpr InstructionForm kForms[] = {
      {Opcode::kSuld, decode_surface_access,
       "objects in 1 to 3 dimensions, and layers; without a guard"},
      {Opcode::kSust, decode_surface_access, "as suld; .p with four components"},
      {Opcode::kSuq, decode_image_query, "sizes, levels and formats"},
  };
  return kForms;
}

}  // namespace gridlock::machine
