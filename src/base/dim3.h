#pragma once

#include <array>

#include "base/integers.h"

namespace gridlock {

// A size or an index along x, y and z.
using Dim3 = std::array<u32, 3>;

constexpr u64 volume(const Dim3& extent) { return u64{extent[0]} * extent[1] * extent[2]; }

}  // namespace gridlock
