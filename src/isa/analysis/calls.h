// Facts that reach across functions. A debug build calls even atomicCAS, so it needs them most.
#pragma once

#include "isa/program.h"

namespace gridlock::isa {

// A loop whose exit depends on a call polls only if some function can.
void resolve_polls_in_calls(Program& program, const ptx::Body* kernel);

// A plain load is taken to seed a cas if its address also goes to a function that does one.
void find_cas_seeds_in_calls(Program& program);

// Whether some function can call itself, or there is a call through a pointer. The driver then
// can't tell how much stack a thread needs.
bool may_recurse(const Program& program);

}  // namespace gridlock::isa
