#pragma once

#include "machine/lanes.h"
#include "ptx/type.h"

namespace gridlock::machine {

inline u32 planes_for(ptx::Type type) { return (ptx::size_of(type) + 3) / 4; }

}  // namespace gridlock::machine
