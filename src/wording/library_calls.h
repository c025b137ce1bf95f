// The findings for work that a library such as cuBLAS does on device memory.
#pragma once

#include <string_view>

#include "machine/outcome.h"
#include "report/finding.h"

namespace gridlock::wording {

// `input` is the operand's name, such as "A", and `bytes` its first that nothing wrote.
report::Finding undefined_input(std::string_view call, Location line, std::string_view input,
                                const machine::Subject& bytes);

}  // namespace gridlock::wording
