// One SM's L1, by the rules measured on an H100 (docs/model.md).
#pragma once

#include <array>
#include <bitset>

#include "base/flat_map.h"
#include "machine/isa_names.h"
#include "memory/allocation.h"

namespace gridlock::machine {

class L1Cache {
 public:
  // A plain load: what the cache holds, after filling the missing part of `fill_bytes` around it.
  // True if it held the bytes already.
  bool load(const memory::Allocation& memory, u64 offset, u32 size, u32 fill_bytes, std::byte* to);
  // The SM's own store updates its copy, with or without a load before it.
  void store(memory::Address address, u32 size, const std::byte* from);
  void drop_line(memory::Address address);
  void drop_all() { lines_.clear(); }

 private:
  static constexpr u32 kLineBytes = 128;
  static constexpr std::size_t kCapacity = 2048;

  struct Line {
    std::bitset<kLineBytes> valid;
    std::array<std::byte, kLineBytes> bytes;
  };

  Line& line_at(memory::Address address);

  FlatMap<Line> lines_;
};

}  // namespace gridlock::machine
