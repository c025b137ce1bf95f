#include "machine/instructions/texture/texels.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "base/half_float.h"

namespace gridlock::machine {
namespace {

using Encoding = TexelFormat::Encoding;

constexpr u32 kAlpha = 3;

s64 greatest_unsigned(const TexelFormat& format) {
  return (s64{1} << 8 * format.channel_bytes) - 1;
}

float from_srgb(float value) {
  return value <= 0.04045F ? value / 12.92F : std::pow((value + 0.055F) / 1.055F, 2.4F);
}

float to_srgb(float value) {
  return value <= 0.0031308F ? value * 12.92F : 1.055F * std::pow(value, 1 / 2.4F) - 0.055F;
}

// With sizes that the compiler knows, so that it calls no memcpy.
u32 load_channel(const std::byte* from, u32 bytes) {
  u32 bits = 0;
  if (bytes == 4) std::memcpy(&bits, from, 4);
  if (bytes == 2) std::memcpy(&bits, from, 2);
  return bytes == 1 ? std::to_integer<u32>(*from) : bits;
}

u32 decode_channel(const TexelFormat& format, u32 bits, bool is_srgb) {
  const u32 spare = 32 - 8 * format.channel_bytes;
  const s32 with_sign = static_cast<s32>(bits << spare) >> spare;
  const s64 greatest = greatest_unsigned(format), greatest_signed = greatest / 2;
  switch (format.encoding) {
    case Encoding::kUnsigned:
      return bits;
    case Encoding::kSigned:
      return with_sign;
    case Encoding::kFloat:
      return format.channel_bytes == 2 ? std::bit_cast<u32>(f16_to_float(bits)) : bits;
    case Encoding::kUnorm: {
      const float value = static_cast<float>(bits) / static_cast<float>(greatest);
      return std::bit_cast<u32>(is_srgb ? from_srgb(value) : value);
    }
    case Encoding::kSnorm:
      return std::bit_cast<u32>(
          std::max(static_cast<float>(with_sign) / static_cast<float>(greatest_signed), -1.0F));
  }
  return 0;
}

u32 encode_channel(const TexelFormat& format, u32 bits, bool is_srgb) {
  const s64 greatest = greatest_unsigned(format), greatest_signed = greatest / 2;
  const auto value = std::bit_cast<float>(bits);
  const auto saturated = [&](float least) {
    return std::isnan(value) ? 0 : std::clamp(value, least, 1.0F);
  };
  switch (format.encoding) {
    case Encoding::kUnsigned:
      return std::min<s64>(bits, greatest);
    case Encoding::kSigned:
      return std::clamp<s64>(static_cast<s32>(bits), -greatest_signed - 1, greatest_signed);
    case Encoding::kFloat:
      return format.channel_bytes == 2 ? float_to_f16(value) : bits;
    case Encoding::kUnorm:
      return std::lrint((is_srgb ? to_srgb(saturated(0)) : saturated(0)) *
                        static_cast<float>(greatest));
    case Encoding::kSnorm:
      return std::lrint(saturated(-1) * static_cast<float>(greatest_signed));
  }
  return 0;
}

}  // namespace

Color decode_texel(const TexelFormat& format, const void* texel) {
  Color color{};
  for (u32 i = 0; i < color.size(); ++i) {
    const u8 channel = format.swizzle[i];
    if (channel == TexelFormat::kOne) color[i] = format.is_integer() ? 1 : std::bit_cast<u32>(1.0F);
    if (channel >= format.channels) continue;
    const u32 bits =
        load_channel(static_cast<const std::byte*>(texel) + channel * format.channel_bytes,
                     format.channel_bytes);
    color[i] = decode_channel(format, bits, format.is_srgb && i != kAlpha);
  }
  return color;
}

float round_filtered(const TexelFormat& format, double value) {
  if (format.encoding == Encoding::kFloat && format.channel_bytes == 4)
    return static_cast<float>(value);
  if (format.encoding == Encoding::kFloat || format.is_srgb)
    return f16_to_float(float_to_f16(static_cast<float>(value)));
  const float steps = format.encoding == Encoding::kSnorm ? INT16_MAX : UINT16_MAX;
  return static_cast<float>(std::floor(value * steps + 0.5)) / steps;
}

TexelBytes encode_texel(const TexelFormat& format, const Color& color) {
  TexelBytes texel{};
  // Backwards, so that red gives a channel that several components share.
  for (u32 i = color.size(); i-- > 0;) {
    const u8 channel = format.swizzle[i];
    if (channel >= format.channels) continue;
    const u32 bits = encode_channel(format, color[i], format.is_srgb && i != kAlpha);
    std::memcpy(&texel[channel * format.channel_bytes], &bits, format.channel_bytes);
  }
  return texel;
}

}  // namespace gridlock::machine
