// Kernels that are written in Python: whose words their findings use, and their fixes.
#pragma once

#include <optional>
#include <string>

#include "wording/narrator.h"

namespace gridlock::wording {

// Triton or Numba. None for any other line, such as one of CUDA C++ in a string of Python.
std::optional<Dialect> python_dialect(const report::Sources& sources, const Location& at);

// `line` names the remedy's line. None if the kernel's dialect has no words for the remedy.
std::optional<WordedRemedy> remedy_in_python(const Narrator& narrator, const Remedy& remedy,
                                             const std::string& line);

}  // namespace gridlock::wording
