#include "report/patch/statements.h"

#include <algorithm>

#include "base/integers.h"
#include "report/tokens.h"

namespace gridlock::report {
namespace {

struct Token {
  std::string_view text;
  size_t begin;
  size_t lead;  // where the #pragma lines before it begin; else `begin`
};

std::vector<Token> code_tokens(std::string_view source, size_t begin) {
  std::vector<Token> tokens;
  size_t pragma = kNowhere;
  for (const std::string_view text : tokenize(source.substr(begin))) {
    const size_t at = text.data() - source.data();
    if (!text.starts_with('#')) tokens.push_back({text, at, std::min(pragma, at)});
    pragma = text.starts_with("#pragma") ? std::min(pragma, at) : kNowhere;
  }
  return tokens;
}

// Positions here are indices of tokens.
class Parser {
 public:
  Parser(std::string_view source, size_t begin) : tokens_(code_tokens(source, begin)) {}

  std::optional<Statement> find(size_t offset) const {
    const size_t target =
        std::ranges::partition_point(
            tokens_,
            [&](const Token& token) { return token.begin + token.text.size() <= offset; }) -
        tokens_.begin();
    if (target == tokens_.size()) return std::nullopt;
    const std::optional<size_t> block = enclosing_block(target);
    if (!block) return std::nullopt;
    size_t at = *block + 1;
    while (at < target && parse(at).end <= target) at = parse(at).end;
    if (is(at, "}")) return std::nullopt;
    return descend(at, target, false);
  }

 private:
  struct Shape {
    size_t end;
    std::vector<size_t> bodies{};
  };

  bool is(size_t at, std::string_view text) const {
    return at < tokens_.size() && tokens_[at].text == text;
  }
  bool opens(size_t at) const { return is(at, "(") || is(at, "[") || is(at, "{"); }
  bool closes(size_t at) const { return is(at, ")") || is(at, "]") || is(at, "}"); }
  size_t end_offset(size_t end) const {
    const Token& last = tokens_[std::min(end, tokens_.size()) - 1];
    return last.begin + last.text.size();
  }

  // Past the token, or past the bracket that closes it.
  size_t skip(size_t at) const {
    int depth = 0;
    do {
      depth += opens(at) ? 1 : closes(at) ? -1 : 0;
    } while (++at < tokens_.size() && depth > 0);
    return at;
  }

  size_t past_next(std::string_view text, size_t at) const {
    while (at < tokens_.size() && !is(at, text) && !closes(at)) at = skip(at);
    return at + 1;
  }

  // Braces with no semicolon in them hold an initialiser.
  std::optional<size_t> enclosing_block(size_t target) const {
    int depth = 0;
    for (size_t at = target; at-- > 0;) {
      if (is(at, "}")) ++depth;
      if (!is(at, "{")) continue;
      if (depth > 0) {
        --depth;
        continue;
      }
      for (size_t inside = at, end = skip(at); inside < end; ++inside) {
        if (is(inside, ";")) return at;
      }
      if (at > 0 && is(at - 1, ")")) return at;
    }
    return std::nullopt;
  }

  Shape parse(size_t at) const {
    if (is(at, "{")) return {skip(at)};
    if (is(at, "case") || is(at + 1, ":")) return {past_next(":", at)};
    if (is(at, "do")) return {past_next(";", parse(at + 1).end), {at + 1}};
    if (!is(at, "if") && !is(at, "for") && !is(at, "while") && !is(at, "switch")) {
      return {past_next(";", at)};
    }
    const size_t body = skip(is(at + 1, "constexpr") ? at + 2 : at + 1);
    const size_t end = parse(body).end;
    if (is(at, "if") && is(end, "else")) return {parse(end + 1).end, {body, end + 1}};
    return {end, {body}};
  }

  Statement describe(size_t at, bool is_body) const {
    Statement statement{tokens_[at].lead, end_offset(parse(at).end), tokens_[at].text};
    if (is_body && !is(at, "{")) statement.header_end = end_offset(at);
    return statement;
  }

  Statement descend(size_t at, size_t target, bool is_body) const {
    Statement statement = describe(at, is_body);
    for (const size_t body : parse(at).bodies) {
      if (body >= tokens_.size()) break;
      if (!is(body, "{") && body <= target && target < parse(body).end) {
        return descend(body, target, true);
      }
      if (is(at, "if")) statement.branches.push_back(describe(body, true));
    }
    return statement;
  }

  std::vector<Token> tokens_;
};

}  // namespace

std::optional<Statement> statement_at(std::string_view source, std::size_t offset,
                                      std::size_t code_begin) {
  return Parser(source, code_begin).find(offset);
}

std::optional<Assignment> assignment_in(std::string_view statement) {
  const Tokens tokens = tokenize(statement);
  const auto text_of = [&](size_t first, size_t last) {
    return std::string_view(tokens[first].begin(), tokens[last].end());
  };
  // The first such token outside brackets.
  const auto find = [&](size_t at, std::string_view wanted) {
    for (int depth = 0; at < tokens.size() && (depth > 0 || tokens[at] != wanted); ++at)
      depth += tokens[at] == "(" || tokens[at] == "["   ? 1
               : tokens[at] == ")" || tokens[at] == "]" ? -1
                                                        : 0;
    return at;
  };
  if (tokens.size() < 4) return std::nullopt;
  Assignment parts;
  size_t begin = 0, end = tokens.size();
  if (tokens[0] == "if") {
    begin = find(2, ")") + 1;
    if (begin + 1 >= end) return std::nullopt;
    parts.condition = text_of(2, begin - 2);
    if (tokens[begin] == "{") ++begin, --end;
  }
  const size_t sign = find(begin, "=");
  if (sign + 2 >= end || find(begin, ";") != end - 1 || find(begin, ",") < end ||
      (is_word(tokens[begin]) && (is_word(tokens[begin + 1]) || tokens[begin + 1] == "("))) {
    return std::nullopt;
  }
  parts.target = text_of(begin, sign);
  parts.value = text_of(sign + 1, end - 2);
  return parts;
}

}  // namespace gridlock::report
