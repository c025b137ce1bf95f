#pragma once

#include "isa/lanes.h"
#include "ptx/type.h"

namespace gridlock::isa {

inline u32 planes_for(ptx::Type type) { return (ptx::size_of(type) + 3) / 4; }

}  // namespace gridlock::isa
