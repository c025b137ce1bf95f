#pragma once

#include "isa/op.h"
#include "machine/isa_names.h"

namespace gridlock::machine {

// Of a shuffle, the lane that each one reads from.
Plane source_lanes(const Registers& registers, const Op& op);
// The active lanes that would read from a lane that takes no part.
LaneMask lanes_without_source(const Registers& registers, const Op& op);

}  // namespace gridlock::machine
