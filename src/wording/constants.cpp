#include "wording/constants.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <string>

namespace gridlock::wording {
namespace {

constexpr unsigned kDeepest = 6;  // of names that stand for other names

// The last of these operators outside parentheses, or the size.
std::size_t last_of(Constants::Span tokens, std::string_view operators) {
  int depth = 0;
  for (std::size_t at = tokens.size(); at-- > 1;) {
    depth += tokens[at] == ")" ? 1 : tokens[at] == "(" ? -1 : 0;
    if (depth == 0 && operators.find(tokens[at][0]) != operators.npos) return at;
  }
  return tokens.size();
}

}  // namespace

std::optional<u64> Constants::evaluate(Span expression, unsigned depth) const {
  for (const std::string_view operators : {"+-", "*/"}) {
    const std::size_t at = last_of(expression, operators);
    if (at == expression.size()) continue;
    const std::optional<u64> left = evaluate(expression.first(at), depth);
    const std::optional<u64> right = left ? evaluate(expression.subspan(at + 1), depth) : left;
    const char sign = expression[at][0];
    if (!left || !right || (sign == '/' && *right == 0)) return std::nullopt;
    return sign == '+'   ? *left + *right
           : sign == '-' ? *left - *right
           : sign == '*' ? *left * *right
                         : *left / *right;
  }
  if (expression.size() > 2 && expression.front() == "(" && expression.back() == ")")
    return evaluate(expression.subspan(1, expression.size() - 2), depth);
  return expression.size() == 1 ? value_of(expression[0], depth) : std::nullopt;
}

// A name that the file defines twice has no value here.
std::optional<u64> Constants::value_of(std::string_view word, unsigned depth) const {
  const std::string name(word);
  if (std::isdigit(static_cast<unsigned char>(name[0])) != 0)
    return std::strtoull(name.c_str(), nullptr, 0);
  if (debug_info_ != nullptr) {
    if (const std::optional<s64> argument = debug_info_->template_argument(name)) return argument;
  }
  std::vector<report::Tokens> definitions;
  for (auto at = file_.begin(); at != file_.end(); ++at) {
    if (at->starts_with('#')) {
      const report::Tokens macro = report::tokenize(at->substr(1));
      if (macro.size() > 2 && macro[0] == "define" && macro[1] == word)
        definitions.emplace_back(macro.begin() + 2, macro.end());
    } else if (*at == word && file_.end() - at > 2 && at[1] == "=" && at[2] != "=") {
      definitions.emplace_back(at + 2, std::find_if(at, file_.end(), [](std::string_view token) {
                                 return token == ";" || token == "," || token == "}";
                               }));
    }
  }
  if (definitions.size() != 1 || depth == kDeepest) return std::nullopt;
  return evaluate(definitions[0], depth + 1);
}

}  // namespace gridlock::wording
