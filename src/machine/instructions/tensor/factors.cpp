#include "machine/instructions/tensor/factors.h"

#include "base/half_float.h"
#include "isa/addresses.h"
#include "machine/instructions/async/boxes.h"

namespace gridlock::machine::arithmetic {
namespace {

using port::kChunkBytes;

constexpr u32 kCoreBytes = 8 * kChunkBytes;

constexpr u32 even_then_odd(u32 index) { return index % 4 * 2 + index / 4; }

// The whole address of which a descriptor holds the low bits: see Grid.
u32 address_from(const Grid& grid, u32 low_bits) {
  u32 window = 0;
  for (const PlacedArray& placed : grid.shared_arrays) {
    if (window == 0 || (placed.address & kDescriptorAddressMask) <= low_bits)
      window = placed.address & ~kDescriptorAddressMask;
  }
  return window + low_bits;
}

template <class Stored>
Stored element_at(const std::byte* bytes, u32 index) {
  Stored stored;
  std::memcpy(&stored, bytes + index * sizeof stored, sizeof stored);
  return stored;
}

template <Element kElement>
float value_at(const std::byte* bytes, u32 index) {
  if constexpr (kElement == Element::kF16) {
    return f16_to_float(element_at<u16>(bytes, index));
  } else if constexpr (kElement == Element::kBf16) {
    return bf16_to_float(element_at<u16>(bytes, index));
  } else if constexpr (kElement == Element::kTf32) {
    return std::bit_cast<float>(element_at<u32>(bytes, index) & ~0x1fffU);
  } else if constexpr (kElement == Element::kE5m2) {
    return f16_to_float(element_at<u8>(bytes, index) << 8);
  } else if constexpr (kElement == Element::kE4m3) {
    const u32 bits = element_at<u8>(bytes, index), magnitude = bits & 0x7f;
    return f16_to_float(magnitude == 0x7f ? 0x7fff : (bits & 0x80) << 8 | magnitude << 7) * 256;
  } else if constexpr (kElement == Element::kB1) {
    return static_cast<float>(element_at<u8>(bytes, index / 8) >> index % 8 & 1);
  } else {
    return element_at<std::conditional_t<kElement == Element::kS8, s8, u8>>(bytes, index);
  }
}

template <Element kElement>
void unpack_as(const Factor& factor, const std::byte* bytes, float* __restrict values) {
  constexpr u32 kPerChunk = 8 * kChunkBytes / bits_of(kElement), kPerCore = 8 * kPerChunk;
  for (u32 core = 0; core < factor.chunks() / 8; ++core, bytes += kCoreBytes, values += kPerCore) {
    float plain[kPerCore];
#pragma omp simd
    for (u32 i = 0; i < kPerCore; ++i) plain[i] = value_at<kElement>(bytes, i);
    if (!factor.transposed) {
#pragma omp simd
      for (u32 k = 0; k < kPerChunk; ++k) {
#pragma GCC unroll 8
        for (u32 line = 0; line < 8; ++line) values[8 * k + line] = plain[line * kPerChunk + k];
      }
    } else if (factor.is_b) {
      for (u32 k = 0; k < kPerChunk; ++k) {
#pragma GCC unroll 8
        for (u32 line = 0; line < 8; ++line)
          values[8 * k + line] = plain[8 * k + even_then_odd(line)];
      }
    } else {
      std::memcpy(values, plain, sizeof plain);
    }
  }
}

void unpack_any(const Factor& factor, const port::Chunk* chunks, float* values) {
  const auto* const bytes = reinterpret_cast<const std::byte*>(chunks);
  switch (factor.element) {
    case Element::kF16:
      return unpack_as<Element::kF16>(factor, bytes, values);
    case Element::kBf16:
      return unpack_as<Element::kBf16>(factor, bytes, values);
    case Element::kTf32:
      return unpack_as<Element::kTf32>(factor, bytes, values);
    case Element::kE4m3:
      return unpack_as<Element::kE4m3>(factor, bytes, values);
    case Element::kE5m2:
      return unpack_as<Element::kE5m2>(factor, bytes, values);
    case Element::kS8:
      return unpack_as<Element::kS8>(factor, bytes, values);
    case Element::kU8:
      return unpack_as<Element::kU8>(factor, bytes, values);
    default:
      return unpack_as<Element::kB1>(factor, bytes, values);
  }
}

}  // namespace

// PTX ISA, "Shared Memory Matrix Layout". A swizzle's rows are `width` chunks long, and run along
// k, or along the lines if the factor is transposed.
GRIDLOCK_VECTORIZED void find_chunks(const Grid& grid, const Factor& factor, u64 descriptor,
                                     u32* addresses) {
  constexpr u32 kWidthShifts[] = {0, 3, 2, 1};
  const auto field = [&](u32 first_bit) -> u32 {
    return (descriptor >> first_bit) * kChunkBytes & kDescriptorAddressMask;
  };
  const u32 start = address_from(grid, field(0)), leading = field(16), stride = field(32);
  const u32 shift = kWidthShifts[descriptor >> 62], width = 1U << shift;
  const u32 first_line = descriptor >> 49 & 7;
  const bool rows_run_along_lines = factor.transposed && width > 1;
  std::array<u32, 8> rows;
  for (u32 i = 0; i < rows.size(); ++i)
    rows[i] = (factor.is_b && !factor.transposed ? even_then_odd(i) : i) * width * kChunkBytes;
  for (u32 group = 0; group < factor.lines / 8; ++group) {
    for (u32 depth = 0; depth < factor.depth; ++depth, addresses += rows.size()) {
      const u32 along = rows_run_along_lines ? group : depth;
      const u32 across = rows_run_along_lines ? depth : group;
      const u32 core = start + across * stride + (along >> shift) * leading +
                       (along & (width - 1)) * kChunkBytes;
#pragma omp simd
      for (u32 i = 0; i < 8; ++i) addresses[i] = swizzled(core + rows[i], width, first_line);
    }
  }
}

void unpack(const Factor& factor, const port::Chunk* chunks, float* values) {
  vectorized<unpack_any>(factor, chunks, values);
}

}  // namespace gridlock::machine::arithmetic
