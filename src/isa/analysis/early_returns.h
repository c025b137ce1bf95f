// In PTX an early return looks like a branch around the rest of the function. A barrier need not
// wait for threads that returned, so the two must be told apart, and only the source's statements
// can. Comments and literals don't count.
//
// Where the source can't be read, a store that ends two paths is taken to precede a return, as it
// mostly does, and threads that leave a barrier's loop are taken not to have returned.
#pragma once

#include <string_view>

#include "isa/program.h"
#include "report/sources.h"

namespace gridlock::isa {

// Fills in SiteFacts::function_may_return_early, may_precede_return and is_in_branch.
void find_early_returns(Program& program, const report::Sources& sources);

// The line of the first `return` in this C++ text, from 0, if it has one.
std::optional<u32> first_return_in(std::string_view text);

}  // namespace gridlock::isa
