// Operations that wait for the lanes of a mask: __syncwarp, shuffles, votes and mma. The mask is
// the last source. Lanes may come to them from different places.
#pragma once

#include "machine/execution.h"

namespace gridlock::machine {

// Runs the operation, and returns true, if the bound group holds all the lanes that it names.
bool run_if_complete(Execution& x, const Op& op);

// Runs those that the current warp's waiting groups now complete together. Where no lane can
// arrive any more, that is a fault, and it runs with the lanes that came.
void run_gathered(Execution& x);

}  // namespace gridlock::machine
