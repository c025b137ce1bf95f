#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/finding.h"

namespace gridlock::report {

// The source with the edits made, in its own indentation and line ends. An unbraced body gets
// braces. "After" a loop's header is after the loop. A fence after the condition of an `if` goes
// into its branches, where the code that needs it is; a barrier goes after the whole statement.
// Throws std::runtime_error if an edit doesn't fit its line.
std::string apply_edits(std::string_view source, std::span<const Edit> edits);

}  // namespace gridlock::report
