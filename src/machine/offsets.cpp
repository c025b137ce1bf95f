#include "machine/offsets.h"

namespace gridlock::machine {

bool all_defined(const memory::DefinedBytes& defined, const Plane& offsets, u32 size, u64 base) {
  constexpr u32 kShortStretch = 512;
  const auto [first, last] = extent(offsets);
  if (last - first < kShortStretch && defined.all(base + first, last - first + size)) return true;
  u64 bits = ~u64{0};
  for (const u32 offset : offsets.lane) bits &= defined.word((base + offset) / 64) >> offset % 64;
  return std::countr_one(bits) >= static_cast<int>(size);
}

}  // namespace gridlock::machine
