// Functions that PTX calls but does not define.
#pragma once

#include <string_view>

#include "isa/op.h"
#include "machine/isa_names.h"

namespace gridlock::machine {

// Null if there is none. The low half of the operation's immediate numbers its Program::calls, and
// the high half the site of the bytes that it reads.
Handler find_builtin(std::string_view name, std::size_t arguments);

}  // namespace gridlock::machine
