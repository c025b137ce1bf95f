// Calls of device functions. Arguments and results travel through local memory.
#pragma once

#include "machine/execution.h"

namespace gridlock::machine {

// The bound group enters the function whose address is the operation's source. Lanes that call
// another one stay behind, as a group of their own.
void enter_call(Execution& x, const Op& op);
void return_from_call(Execution& x);

}  // namespace gridlock::machine
