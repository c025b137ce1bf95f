#pragma once

#include "isa/op.h"
#include "machine/isa_names.h"

namespace gridlock::machine::arithmetic {

// One handler for `term` and an integer addition of its result, or null. It takes the sources and
// the immediate of `term`, and then the addition's other source.
Handler fused_with_sum(Handler term, Handler sum);

}  // namespace gridlock::machine::arithmetic
