#pragma once

#include <string>
#include <string_view>

namespace gridlock::report {

// The text as valid UTF-8 that can't steer a terminal: control characters other than tabs, marks
// that reverse the direction of writing, and stray bytes all become \xNN.
std::string printable(std::string_view text);

// The same, keeping line ends.
std::string printable_lines(std::string_view text);

// At most `bytes` of it, cut between characters, with "..." for the rest.
std::string clipped(std::string_view text, std::size_t bytes);

}  // namespace gridlock::report
