// Fixes for kernels that are written in Python, in the words of Triton or of Numba.
#pragma once

#include <optional>
#include <string>

#include "wording/narrator.h"

namespace gridlock::wording {

// `line` names the remedy's line. None if that is no line of Python, or has no such words.
std::optional<std::string> remedy_in_python(const Narrator& narrator, const Remedy& remedy,
                                            const std::string& line);

}  // namespace gridlock::wording
