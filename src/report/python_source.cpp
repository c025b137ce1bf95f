#include "report/python_source.h"

#include <algorithm>
#include <cctype>

namespace gridlock::report {
namespace {

using Span = PythonSource::Span;

const Span* span_on(const std::vector<Span>& spans, std::uint32_t line) {
  const auto span = std::ranges::lower_bound(spans, line, {}, &Span::last_line);
  return span != spans.end() && span->first_line <= line ? &*span : nullptr;
}

std::size_t closing(std::string_view source, std::size_t at, std::string_view quote) {
  while (at < source.size() && !source.substr(at).starts_with(quote))
    at += source[at] == '\\' ? 2 : 1;
  return std::min(at, source.size());
}

}  // namespace

PythonSource::PythonSource(std::string_view source) {
  std::uint32_t line = 1;
  int brackets = 0;
  bool is_open = false;  // the last statement goes on
  for (std::size_t at = 0; at < source.size();) {
    const char letter = source[at];
    std::size_t next = at + 1;
    if (letter == '#') {
      next = std::min(source.find('\n', at), source.size());
    } else if (letter == '\n') {
      ++line;
      is_open = is_open && (brackets > 0 || source[statements_.back().end - 1] == '\\');
    } else if (std::isspace(static_cast<unsigned char>(letter)) == 0) {
      if (!is_open) statements_.push_back({.begin = at, .first_line = line});
      is_open = true;
      if (letter == '(' || letter == '[' || letter == '{') ++brackets;
      if (letter == ')' || letter == ']' || letter == '}') --brackets;
      if (letter == '"' || letter == '\'') {
        const bool is_long = source.substr(at).starts_with(letter == '"' ? R"(""")" : "'''");
        const std::string_view quote = source.substr(at, is_long ? 3 : 1);
        Span inside{.begin = at + quote.size(), .first_line = line};
        inside.end = closing(source, inside.begin, quote);
        line += std::count(source.begin() + inside.begin, source.begin() + inside.end, '\n');
        inside.last_line = line;
        if (is_long) long_strings_.push_back(inside);
        next = std::min(inside.end + quote.size(), source.size());
      }
      statements_.back().end = next;
      statements_.back().last_line = line;
    }
    at = next;
  }
}

const Span* PythonSource::statement_on(std::uint32_t line) const {
  return span_on(statements_, line);
}

const Span* PythonSource::long_string_on(std::uint32_t line) const {
  return span_on(long_strings_, line);
}

}  // namespace gridlock::report
