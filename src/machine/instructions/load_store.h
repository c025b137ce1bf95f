#pragma once

#include "machine/access.h"

namespace gridlock::machine {

// The handlers of ld and st for elements of 32 bits or more.
void load_words(Registers& registers, const Op& op);
void store_words(Registers& registers, const Op& op);

// Keeps the SM's L1 right after a lane wrote global memory, if the run has one.
void write_through_l1(Execution& x, const Access& access, u32 lane);

}  // namespace gridlock::machine
