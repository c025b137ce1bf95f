// Functions that PTX calls but does not define.
#pragma once

#include <string_view>

#include "isa/op.h"
#include "machine/isa_names.h"

namespace gridlock::machine {

// Null if there is none. The operation's immediate numbers its Program::calls.
Handler find_builtin(std::string_view name, std::size_t arguments);

}  // namespace gridlock::machine
