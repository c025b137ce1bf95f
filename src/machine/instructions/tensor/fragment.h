// How the tensor cores spread a matrix over the registers of a warp. PTX specifies this for mma;
// for wmma it is what sm_90 does, on which some programs rely.
#pragma once

#include <algorithm>

#include "machine/instructions/arithmetic/arithmetic.h"

namespace gridlock::machine::arithmetic {

// clang-format off
enum class Element : u8 {
  kF16, kBf16, kTf32, kF32, kF64, kE4m3, kE5m2, kS32, kS8, kU8, kS4, kU4, kB1,
};
// clang-format on

constexpr u32 bits_of(Element element) {
  constexpr u32 kBits[] = {16, 16, 32, 32, 64, 8, 8, 32, 8, 8, 4, 4, 1};
  return kBits[static_cast<u32>(element)];
}

constexpr bool is_integer(Element element) { return element >= Element::kS32; }

// D (m by n) = A (m by k) * B (k by n) + C.
struct Shape {
  u8 m;
  u8 n;
  u16 k;
};

enum class Role : u8 { kA, kB, kAccumulator };

// A matrix is cut into tiles of 8 lines, which are its rows or its columns. In a tile, each four
// lanes share a line, and each of them holds a run of it.
struct Fragment {
  Element element;
  bool lines_are_rows;
  u32 lines;
  u32 length;  // of a line
  u32 run;
  u32 band;  // so many tiles lie across the lines before the next one along them

  struct Place {
    u32 line;
    u32 along;
  };

  constexpr Fragment(Shape shape, Role role, Element type)
      : element(type),
        lines_are_rows(role == Role::kA || (role == Role::kAccumulator && shape.n != 32)),
        lines(lines_are_rows ? shape.m : shape.n),
        length(role != Role::kAccumulator ? shape.k
               : lines_are_rows           ? shape.n
                                          : shape.m),
        run(role == Role::kAccumulator ? 2 : per_register()),
        band(lines == 8 || (role == Role::kB && lines == 16) ? 1 : 2) {}

  constexpr u32 per_register() const { return std::max(32 / bits_of(element), 1U); }
  constexpr u32 per_lane() const { return lines * length / kWarpSize; }
  constexpr u32 registers() const { return per_lane() / per_register(); }
  constexpr Type register_type() const { return bits_of(element) == 64 ? Type::kB64 : Type::kB32; }

  // Element `index` of a lane lies at the sum of these two.
  constexpr Place place_of_lane(u32 lane) const { return {lane / 4, lane % 4 * run}; }
  constexpr Place place_of_element(u32 index) const {
    const u32 tile = index / run, tiles_along = length / (4 * run);
    return {8 * (tile % band + tile / (band * tiles_along) * band),
            4 * run * (tile / band % tiles_along) + index % run};
  }
};

// A sparse A keeps two units of every four, and its metadata has two bits for the place of each.
struct Sparsity {
  u32 bits;  // of an element
  u32 kept_per_row;
  u32 selector;  // which lanes of each four hold the metadata
  const Plane& metadata;

  // Of a row's kept element `index`, for the 16 rows of one warp.
  u32 column_of(u32 row, u32 index) const {
    const u32 unit_bits = std::clamp(bits, 8U, 16U), unit = index * bits / unit_bits;
    const u32 lanes = kept_per_row * bits / unit_bits / 8;
    const u32 first_lane = row % 8 * 4 + selector * lanes % 4, lower = row / 8;
    const u32 place = unit_bits == 16
                          ? metadata[first_lane + unit / 8] >> (16 * lower + unit % 8 * 2)
                          : metadata[first_lane + unit / 16 * 2 + lower] >> unit % 16 * 2;
    return ((unit / 2 * 4 + place % 4) * unit_bits + index * bits % unit_bits) / bits;
  }
};

// Each takes its modifiers, or refuses.
Shape take_shape(Decoder& decoder);
Element take_element(Decoder& decoder);
bool take_row_major(Decoder& decoder);
void take_sync_aligned(Decoder& decoder);

// The registers that operand `index` gives for a fragment. wmma's f16 A and B always have eight,
// and repeat themselves to fill them.
std::span<const Operand> registers_of(const Decoder& decoder, std::size_t index,
                                      const Fragment& fragment);

void decode_wmma_product(Decoder& decoder);

}  // namespace gridlock::machine::arithmetic
