// Which texels a lookup reads, and with what weights. The rules are those of "Texture Fetching" in
// CUDA's programming guide, where a weight has eight fractional bits, and round as an H100 does.
#pragma once

#include <optional>

#include "machine/texture.h"

namespace gridlock::machine {

constexpr u32 kWeightBits = 8, kWholeWeight = 1 << kWeightBits;

using Vector3 = std::array<float, 3>;

struct Geometry {
  u8 dimensions : 2;  // of the coordinates; a cube has three
  bool is_layered : 1;
  bool is_cube : 1;
};

struct Lookup {
  Geometry geometry{};
  std::array<double, 3> at{};
  bool is_texel_index = false;  // and so is neither normalized nor filtered
  bool gathers = false;         // the four texels of a filter, whatever their weights
  u32 layer = 0;
  std::optional<float> level{};
};

// A coordinate that nothing brings back into the image.
struct Outside {
  u32 axis;
  s64 coordinate;
  u32 extent;
};

struct Taps {
  struct Tap {
    memory::Address address;  // 0 for the border
    u32 weight;
  };

  std::array<Tap, 16> taps;
  u32 count = 0;
  std::optional<Outside> outside{};
};

// A texel of no weight is left out, and so is not read.
void find_taps(const Image& image, const Sampler& sampler, const Lookup& lookup, Taps& taps);
// The level at which the coordinates change by one texel.
float level_for_gradients(const Image& image, const Sampler& sampler, const Lookup& lookup,
                          const Vector3& along_x, const Vector3& along_y);

}  // namespace gridlock::machine
