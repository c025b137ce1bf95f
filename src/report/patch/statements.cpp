#include "report/patch/statements.h"

#include <algorithm>
#include <cctype>
#include <string>

namespace gridlock::report {
namespace {

constexpr auto kNowhere = std::string_view::npos;

struct Token {
  std::string_view text;
  size_t begin;
  size_t lead;  // where the #pragma lines before it begin; else `begin`
};

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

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
  if (!is_word(first)) return at + (source.substr(at).starts_with("::") ? 2 : 1);
  const bool number = std::isdigit(static_cast<unsigned char>(first)) != 0;
  while (at < source.size() && (is_word(source[at]) || (number && source[at] == '\''))) ++at;
  return at;
}

std::vector<Token> tokenize(std::string_view source, size_t begin) {
  std::vector<Token> tokens;
  size_t pragma = kNowhere;
  for (size_t at = begin; at < source.size();) {
    const std::string_view rest = source.substr(at);
    if (std::isspace(static_cast<unsigned char>(rest.front())) != 0) {
      ++at;
    } else if (rest.starts_with("/*")) {
      at = past(source, "*/", at + 2);
    } else if (rest.starts_with("//") || rest.front() == '#') {
      if (rest.front() == '#')
        pragma = rest.starts_with("#pragma") ? std::min(pragma, at) : kNowhere;
      at = end_of_line(source, at);
    } else {
      const size_t end = end_of_token(source, at);
      tokens.push_back({source.substr(at, end - at), at, std::min(pragma, at)});
      pragma = kNowhere;
      at = end;
    }
  }
  return tokens;
}

// Positions here are indices of tokens.
class Parser {
 public:
  Parser(std::string_view source, size_t begin) : tokens_(tokenize(source, begin)) {}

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

}  // namespace gridlock::report
