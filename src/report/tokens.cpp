#include "report/tokens.h"

#include <algorithm>
#include <cctype>
#include <string>

#include "base/integers.h"

namespace gridlock::report {
namespace {

bool is_in_word(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || byte >= 0x80;
}

size_t past(std::string_view source, std::string_view mark, size_t from) {
  const size_t found = source.find(mark, from);
  return found == kNowhere ? source.size() : found + mark.size();
}

// A backslash carries a line on.
size_t end_of_line(std::string_view source, size_t at) {
  do {
    at = past(source, "\n", at);
  } while (at < source.size() &&
           (source.substr(0, at).ends_with("\\\n") || source.substr(0, at).ends_with("\\\r\n")));
  return at;
}

size_t end_of_token(std::string_view source, size_t at) {
  const char first = source[at];
  if (source.substr(at).starts_with("R\"")) {
    const size_t open = past(source, "(", at);
    return past(source, ")" + std::string(source.substr(at + 2, open - at - 3)) + "\"", open);
  }
  if (first == '"' || first == '\'') {
    for (++at; at < source.size() && source[at] != first && source[at] != '\n'; ++at) {
      if (source[at] == '\\') ++at;
    }
    return std::min(at + 1, source.size());
  }
  if (!is_in_word(first)) return at + (source.substr(at).starts_with("::") ? 2 : 1);
  const bool number = std::isdigit(static_cast<unsigned char>(first)) != 0;
  while (at < source.size() && (is_in_word(source[at]) || (number && source[at] == '\''))) ++at;
  return at;
}

}  // namespace

Tokens tokenize(std::string_view source) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (source.starts_with(kByteOrderMark)) source.remove_prefix(kByteOrderMark.size());
  Tokens tokens;
  for (size_t at = 0; at < source.size();) {
    const std::string_view rest = source.substr(at);
    if (std::isspace(static_cast<unsigned char>(rest.front())) != 0) {
      ++at;
    } else if (rest.starts_with("/*")) {
      at = past(source, "*/", at + 2);
    } else if (rest.starts_with("//")) {
      at = end_of_line(source, at);
    } else {
      const size_t end = rest.front() == '#' ? end_of_line(source, at) : end_of_token(source, at);
      tokens.push_back(rest.substr(0, end - at));
      at = end;
    }
  }
  return tokens;
}

bool is_word(std::string_view token) {
  return !token.empty() && is_in_word(token.front()) && is_in_word(token.back());
}

}  // namespace gridlock::report
