// Splits C-like source into tokens. Macros are not expanded, and both sides of an #if are read.
#pragma once

#include <string_view>
#include <vector>

namespace gridlock::report {

// Views into the source. Comments are left out. A literal, `::` and a whole directive of the
// preprocessor are one token each, and any other mark is its own.
using Tokens = std::vector<std::string_view>;
Tokens tokenize(std::string_view source);

// A name, a keyword or a number. Names may have letters outside ASCII.
bool is_word(std::string_view token);

}  // namespace gridlock::report
