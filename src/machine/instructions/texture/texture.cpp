// tex, tld4 and txq.
#include "base/unsupported.h"
#include "machine/instructions/instruction_set.h"
#include "machine/instructions/memory/modifiers.h"
#include "machine/instructions/texture/objects.h"
#include "machine/instructions/texture/texels.h"

namespace gridlock::machine {
namespace {

using ptx::Type;

// An operation's immediate.
struct Fetch {
  enum class Level : u8 { kBase, kGiven, kByGradients };
  static constexpr u8 kAllComponents = 4;

  u32 descriptor_site;
  Geometry geometry;
  Level level;
  u8 gathered;  // the component
  bool is_texel_index : 1;
  bool has_sampler : 1;
};

// The operands, after four destinations. A level or two gradients may end them.
enum Operand : u32 {
  kAt = 4,
  kLayer = 7,
  kHandle,
  kSampler,
  kLevel,
  kAlongX = kLevel,
  kAlongY = 13
};

// OpenCL's sampler_t, as clang encodes it.
Sampler sampler_from(u32 bits, const TexelFormat& format) {
  using enum Sampler::Addressing;
  constexpr std::array kModes{kNone, kClamp, kBorder, kWrap, kMirror, kNone, kNone, kNone};
  const Sampler::Addressing mode = kModes[bits >> 1 & 7];
  return {.addressing = {mode, mode, mode},
          .is_normalized = (bits & 1) != 0,
          .filters = (bits & 0x20) != 0 && !format.is_integer(),
          .border = decode_texel(format, TexelBytes{}.data())};
}

Vector3 vector_at(const Execution& x, const Op& op, u32 first, u32 lane) {
  return {x.read<float>(op[first])[lane], x.read<float>(op[first + 1])[lane],
          x.read<float>(op[first + 2])[lane]};
}

Lookup lookup_of(const Execution& x, const Op& op, u32 lane, const Image& image,
                 const Sampler& sampler) {
  const auto fetch = std::bit_cast<Fetch>(op.immediate);
  Lookup lookup{.geometry = fetch.geometry,
                .is_texel_index = fetch.is_texel_index,
                .gathers = fetch.gathered != Fetch::kAllComponents,
                .layer = x.read<u32>(op[kLayer])[lane]};
  for (u32 axis = 0; axis < fetch.geometry.dimensions; ++axis) {
    const Slot slot = op[kAt + axis];
    lookup.at[axis] = fetch.is_texel_index ? static_cast<double>(x.read<s32>(slot)[lane])
                                           : x.read<float>(slot)[lane];
  }
  if (fetch.level == Fetch::Level::kGiven) lookup.level = x.read<float>(op[kLevel])[lane];
  if (fetch.level != Fetch::Level::kByGradients) return lookup;
  if (sampler.is_anisotropic)
    throw Unsupported("anisotropic filtering is not supported", locate(x.sites[op.site]));
  lookup.level = level_for_gradients(image, sampler, lookup, vector_at(x, op, kAlongX, lane),
                                     vector_at(x, op, kAlongY, lane));
  return lookup;
}

// What one lane has read so far.
struct Blend {
  Taps taps;
  Color border;
  std::array<double, 4> sum;
  Color result;

  void add(u32 tap, const Color& color, u32 gathered) {
    // A gather starts at the lower left, and goes round against the clock.
    constexpr u32 kPlaces[] = {3, 2, 0, 1};
    if (gathered != Fetch::kAllComponents) {
      result[kPlaces[tap % 4]] = color[gathered];
    } else if (taps.count == 1) {
      result = color;
    } else {
      for (u32 i = 0; i < result.size(); ++i) {
        sum[i] += static_cast<double>(taps.taps[tap].weight) * std::bit_cast<float>(color[i]);
      }
    }
  }

  void finish(const TexelFormat& format, u32 gathered) {
    if (taps.count == 1 || gathered != Fetch::kAllComponents) return;
    for (u32 i = 0; i < result.size(); ++i)
      result[i] = std::bit_cast<u32>(round_filtered(format, sum[i] / kWholeWeight));
  }
};

using Blends = std::array<Blend, kWarpSize>;

void sample(Execution& x, const Op& op, const Texture& texture, LaneMask lanes, Blends& blends) {
  const auto fetch = std::bit_cast<Fetch>(op.immediate);
  const Image& image = texture.image;
  u32 most_taps = 0;
  Sampler given;
  for (const u32 lane : lanes_of(lanes)) {
    if (fetch.has_sampler) given = sampler_from(x.read<u32>(op[kSampler])[lane], image.format);
    const Sampler& sampler = fetch.has_sampler ? given : texture.sampler;
    Blend& blend = blends[lane];
    blend.border = sampler.border;
    blend.sum = {};
    find_taps(image, sampler, lookup_of(x, op, lane, image, sampler), blend.taps);
    if (const std::optional<Outside>& outside = blend.taps.outside)
      x.report(fault_outside(x, op.site, lane, *outside));
    most_taps = std::max(most_taps, blend.taps.count);
  }
  for (u32 tap = 0; tap < most_taps; ++tap) {
    Result<u64> addresses{};
    LaneMask reading = 0;
    for (const u32 lane : lanes_of(lanes)) {
      Blend& blend = blends[lane];
      if (tap >= blend.taps.count) continue;
      addresses.set(lane, blend.taps.taps[tap].address);
      if (blend.taps.taps[tap].address != 0) {
        reading |= lane_bit(lane);
      } else {
        blend.add(tap, blend.border, fetch.gathered);
      }
    }
    std::array<port::Word, kWarpSize> texels;
    port::load_texels(x, op, addresses, reading, image.format.bytes(), texels);
    for (const u32 lane : lanes_of(reading))
      blends[lane].add(tap, decode_texel(image.format, &texels[lane]), fetch.gathered);
  }
  for (const u32 lane : lanes_of(lanes)) blends[lane].finish(image.format, fetch.gathered);
}

void fetch_texels(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  Blends blends;
  const LaneMask faulted = for_each_texture(
      x, std::bit_cast<Fetch>(op.immediate).descriptor_site, x.read<u64>(op[kHandle]),
      [&](const Texture& texture, LaneMask lanes) { sample(x, op, texture, lanes, blends); });
  for (u32 i = 0; i < 4; ++i) {
    Result<u32> result{};
    for (const u32 lane : lanes_of(x.active & ~faulted)) result.set(lane, blends[lane].result[i]);
    x.write(op[i], result);
  }
}

void add_gradient(Decoder& decoder, const ptx::Operand& operand, u32 dimensions,
                  std::vector<Typed>& sources) {
  if (operand.elements.size() < dimensions) decoder.refuse();
  for (u32 axis = 0; axis < 3; ++axis)
    sources.push_back(
        {axis < dimensions ? operand.elements[axis] : integer_operand(0), Type::kF32});
}

void decode_fetch(Decoder& decoder) {
  Fetch fetch{};
  fetch.gathered = Fetch::kAllComponents;
  if (decoder.opcode() == Opcode::kTld4) {
    const auto component = decoder.take_one_of({"r", "g", "b", "a"});
    if (!component) decoder.refuse();
    fetch.gathered = *component;
  } else {
    fetch.level =
        static_cast<Fetch::Level>(decoder.take_one_of({"base", "level", "grad"}).value_or(0));
  }
  fetch.geometry = take_geometry(decoder);
  // gridlock's OpenCL compiler says this of a read_write image.
  const bool is_coherent = decoder.take("coherent");
  const Type result_type = decoder.take_type(), coordinate_type = decoder.take_type();
  if (!decoder.take("v4") || ptx::size_of(result_type) != 4 || result_type == Type::kF16x2 ||
      decoder.operand_count() != 2 + static_cast<u32>(fetch.level)) {
    decoder.refuse();
  }
  fetch.is_texel_index = coordinate_type != Type::kF32;

  const ImageOperand image =
      image_operand(decoder, decoder.operand(1), fetch.geometry, coordinate_type);
  fetch.has_sampler = image.sampler.has_value();
  std::vector<Typed> sources{image.at[0],  image.at[1],
                             image.at[2],  image.layer,
                             image.handle, image.sampler.value_or(word(integer_operand(0)))};
  if (fetch.level == Fetch::Level::kGiven) {
    if (fetch.is_texel_index) decoder.refuse();
    sources.push_back({decoder.operand(2), Type::kF32});
  }
  for (u32 i = 0; fetch.level == Fetch::Level::kByGradients && i < 2; ++i)
    add_gradient(decoder, decoder.operand(2 + i), fetch.geometry.dimensions, sources);

  const ptx::Operand& results = decoder.operand(0);
  const bool asks_residency = results.kind == ptx::Operand::Kind::kPair;
  fetch.descriptor_site = add_descriptor_site(decoder);
  Site& site = decoder.emit_at_site(
      Control::kNone, fetch_texels,
      elements_of(decoder, asks_residency ? results.elements[0] : results, Type::kB32, 4), sources,
      std::bit_cast<u64>(fetch));
  site.kind = Site::Kind::kLoad;
  site.space = ptx::Space::kGlobal;
  site.size = site.element_size = 4;  // each access has its texel's
  site.read_only = !is_coherent;
  // No array is sparse.
  if (asks_residency)
    decoder.copy({results.elements[1], Type::kPred}, {integer_operand(1), Type::kPred});
}

}  // namespace

Forms texture_forms() {
  static constexpr InstructionForm kForms[] = {
      {Opcode::kTex, decode_fetch,
       "objects in 1 to 3 dimensions, layers and cubes; .level and .grad; not f16 results, "
       "offsets, depth comparison or multisampling"},
      {Opcode::kTld4, decode_fetch, "as tex"},
      {Opcode::kTxq, decode_image_query, "sizes, levels and formats"},
  };
  return kForms;
}

}  // namespace gridlock::machine
