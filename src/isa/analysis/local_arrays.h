// A compiler puts all of a function's local arrays into one variable, its depot, and takes the
// address of each by adding a constant to the depot's. Those constants give the arrays' bounds, and
// following addresses back to them tells which array an access is meant for.
//
// An address that may come from two arrays, or from memory, has only the bounds of the whole stack.
#pragma once

#include "isa/decode/lowering.h"

namespace gridlock::isa {

// Fills in SiteFacts::array_offset and SiteFacts::array_bytes for a function's accesses.
void bound_local_arrays(const Code& code, const Lowering& lowering, Program& program);

}  // namespace gridlock::isa
