// Follows undefined values, bit by bit, from the read that made them to a use: a branch, an
// address, or something computed from them that is stored to global memory. A block starts to
// follow them at its first such read; until then all of its registers are defined.
//
// It misses local memory and registers that nothing wrote, and counts a byte of global memory
// as defined once any of its bits is.
#pragma once

#include "machine/execution.h"

namespace gridlock::machine {

// These three are for a block that follows undefined values, before the operation runs.
void check_guard(Execution& x, const Op& op);
void propagate(Execution& x, const Op& op);
void copy_undefined_local(Warp& warp, u32 to_word, u32 from_word, LaneMask lanes);

// After a load of memory that may not be defined throughout.
void load_undefined(Execution& x, const Op& op, const Access& access);
// In place of mark_defined, in a block that follows undefined values.
void store_undefined(Execution& x, const Op& op, const Access& access);
// In place of mark_defined, for one lane of an atomic.
void update_undefined(Execution& x, const Op& op, const Access& access, u32 lane);
// For a copy from memory to memory.
void copy_definedness(Execution& x, const Access& to, const Access& from, u32 lane);

// The lanes have shuffled their first destination from lanes that took no part.
void shuffle_undefined(Execution& x, const Op& op, LaneMask lanes);
// After an operation that lanes ran from different places, and whose bits were not followed.
void mark_destinations_defined(Execution& x, const Op& op);

}  // namespace gridlock::machine
