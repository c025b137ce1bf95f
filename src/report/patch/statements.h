// Finds statements in C-like source, by its punctuation alone. Macros are not expanded, and both
// sides of an #if are read.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace gridlock::report {

// Offsets in the source.
struct Statement {
  std::size_t begin = 0;  // of its #pragma lines, if it has any
  std::size_t end = 0;
  std::string_view first_word{};
  // If it is the unbraced body of an if, an else or a loop: where the header of that ends.
  std::optional<std::size_t> header_end{};
  // If the place is in the condition of an if: its one or two branches.
  std::vector<Statement> branches{};
};

// The innermost statement with the first token from `offset` on. For a token in the header of an
// if or a loop, that is the whole of it. What stands before `code_begin` is not read.
std::optional<Statement> statement_at(std::string_view source, std::size_t offset,
                                      std::size_t code_begin);

// The parts of `if (CONDITION) TARGET VALUE;`. The target ends with its operator, such as `+=`.
struct Assignment {
  std::string_view condition;  // empty if there is no `if`
  std::string_view target;
  std::string_view value;
};

// None unless the whole statement is one assignment that declares nothing, or an `if` with only
// that.
std::optional<Assignment> assignment_in(std::string_view statement);

}  // namespace gridlock::report
