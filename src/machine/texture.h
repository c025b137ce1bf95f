// What the handle of a texture, a surface or an OpenCL image points to. The APIs fill it in.
#pragma once

#include <algorithm>
#include <array>

#include "base/dim3.h"
#include "memory/allocation.h"

namespace gridlock::machine {

struct TexelFormat {
  enum class Encoding : u8 { kUnsigned, kSigned, kFloat, kUnorm, kSnorm };
  static constexpr u8 kZero = 4, kOne = 5;

  Encoding encoding = Encoding::kUnsigned;
  u8 channel_bytes = 1;
  u8 channels = 1;
  bool is_srgb = false;
  // The channel that gives red, green, blue and alpha, or else one of the two constants.
  std::array<u8, 4> swizzle{0, kZero, kZero, kOne};

  u32 bytes() const { return channel_bytes * channels; }
  bool is_integer() const { return encoding <= Encoding::kSigned; }
};

// One level of an image. Its layers are its slices, and so are a cube's faces.
struct ImageLevel {
  memory::Address address = 0;
  Dim3 extent{1, 1, 1};  // in texels
  u64 row_pitch = 0;
  u64 slice_pitch = 0;

  u64 bytes() const { return slice_pitch * extent[2]; }
};

struct Image {
  TexelFormat format{};
  ImageLevel first{};  // the others follow it, with no gaps between their rows
  u32 levels = 1;
  bool is_layered = false;
  u32 channel_type = 0;  // these two are in the API's numbers, for queries
  u32 channel_order = 0;

  ImageLevel level(u32 number) const {
    ImageLevel level = first;
    for (; number > 0; --number) {
      level.address += level.bytes();
      for (u32 axis = 0; axis < (is_layered ? 2U : 3U); ++axis)
        level.extent[axis] = std::max(level.extent[axis] / 2, 1U);
      level.row_pitch = u64{level.extent[0]} * format.bytes();
      level.slice_pitch = level.row_pitch * level.extent[1];
    }
    return level;
  }
};

struct Sampler {
  // The first four are numbered as in CUDA. With the last, a coordinate outside is a fault.
  enum class Addressing : u8 { kWrap, kClamp, kMirror, kBorder, kNone };

  std::array<Addressing, 3> addressing{Addressing::kClamp, Addressing::kClamp, Addressing::kClamp};
  bool is_normalized = false;
  bool filters = false;
  bool filters_levels = false;
  bool is_seamless = false;  // a cube's faces are filtered across their edges
  bool is_anisotropic = false;
  float level_bias = 0;
  float least_level = 0;
  float greatest_level = 0;
  std::array<u32, 4> border{};
};

struct Texture {
  Image image{};
  Sampler sampler{};
};

}  // namespace gridlock::machine
