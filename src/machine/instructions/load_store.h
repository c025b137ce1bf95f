#pragma once

#include "machine/access.h"

namespace gridlock::machine {

// The handlers of ld and st. T is an element's type, or u32 for those of 32 bits or more.
template <class T>
void load(Registers& registers, const Op& op);
template <class T>
void store(Registers& registers, const Op& op);

// Keeps the SM's L1 right after a lane wrote global memory, if the run has one.
void write_through_l1(Execution& x, const Access& access, u32 lane);

}  // namespace gridlock::machine
