#pragma once

#include <span>

#include "machine/block.h"
#include "machine/outcome.h"

namespace gridlock::machine {

// Who waits where in these blocks, and for what.
Hang describe_hang(std::span<const Block* const> resident);

}  // namespace gridlock::machine
