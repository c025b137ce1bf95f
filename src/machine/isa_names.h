// The machine runs the instruction set, and speaks in its terms throughout.
#pragma once

#include "isa/lanes.h"

namespace gridlock::machine {

using namespace isa;

}  // namespace gridlock::machine
