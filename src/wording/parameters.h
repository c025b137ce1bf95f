// PTX keeps no names for a CUDA kernel's parameters, so they come from its source.
#pragma once

#include <vector>

#include "machine/launch.h"
#include "report/sources.h"

namespace gridlock::wording {

// The launch's pointer arguments. An element's size is 0 unless its type is built in. Empty if the
// kernel's declaration can't be found or understood.
std::vector<machine::Launch::BufferArgument> pointer_arguments(const machine::Launch& launch,
                                                               const report::Sources& sources);

}  // namespace gridlock::wording
