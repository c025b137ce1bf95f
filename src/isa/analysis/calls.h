// Facts that reach across functions. A debug build calls even atomicCAS, so it needs them most.
#pragma once

#include "isa/program.h"

namespace gridlock::isa {

// A loop whose exit depends on a call polls only if some function can.
void resolve_polls_in_calls(Program& program, const ptx::Body* kernel);

// A plain load is taken to seed a cas if its address also goes to a function that does one.
void find_cas_seeds_in_calls(Program& program);

}  // namespace gridlock::isa
