#include "machine/isa_names.h"

#include "machine/simd.h"

namespace gridlock::isa {

namespace simd = machine::simd;

void blend(Plane& to, const Plane& from, LaneMask mask) {
  for (u32 i = 0; i < simd::kChunks; ++i) {
    simd::Vector& chunk = simd::chunks(to)[i];
    chunk = simd::select(mask >> simd::kWidth * i, simd::chunks(from)[i], chunk);
  }
}

}  // namespace gridlock::isa
