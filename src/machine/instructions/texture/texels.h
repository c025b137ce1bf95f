// Between a texel's bytes and its red, green, blue and alpha.
#pragma once

#include "machine/texture.h"

namespace gridlock::machine {

// Integers if the format is_integer(), and otherwise the bits of floats.
using Color = std::array<u32, 4>;
using TexelBytes = std::array<std::byte, 16>;

// A filter has 16 bits for anything but a float.
float round_filtered(const TexelFormat& format, double value);
Color decode_texel(const TexelFormat& format, const void* texel);
// Rounds to nearest, and saturates.
TexelBytes encode_texel(const TexelFormat& format, const Color& color);

}  // namespace gridlock::machine
