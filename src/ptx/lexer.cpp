#include "ptx/lexer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/unsupported.h"
#include "ptx/limits.h"

namespace gridlock::ptx {
namespace {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_octal(char c) { return c >= '0' && c <= '7'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_word(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '$'; }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

constexpr std::string_view kPunctuation = ",;[]{}()+-@!|<>=:*/%&^~?";
constexpr std::string_view kPairs[] = {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};

}  // namespace

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string result = "'";
  for (const char c : text.substr(0, kLongest)) result += c >= ' ' && c <= '~' ? c : '?';
  return result + (text.size() > kLongest ? "...'" : "'");
}

Lexer::Lexer(std::string_view text, Position start) : text_(text), cursor_(start) { advance(); }

Lexer::Nesting::Nesting(Lexer& lexer) : lexer_(lexer) {
  if (lexer.depth_ == kMaxNesting) {
    lexer.fail(fmt::format("nesting is over the limit of {} levels", kMaxNesting));
  }
  ++lexer.depth_;
}

Token Lexer::next() {
  const Token token = token_;
  advance();
  return token;
}

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail_expecting(in_quotes(text));
}

Token Lexer::expect(Token::Kind kind, std::string_view what) {
  if (!at(kind)) fail_expecting(what);
  return next();
}

std::string Lexer::expect_string() {
  const std::string_view text = expect(Token::Kind::kString, "a string").text;
  std::string result;
  for (std::size_t i = 1; i + 1 < text.size(); ++i) {
    if (text[i] != '\\') {
      result += text[i];
    } else if (is_octal(text[++i])) {
      int code = text[i] - '0';
      for (int digits = 1; digits < 3 && is_octal(text[i + 1]); ++digits) {
        code = code * 8 + (text[++i] - '0');
      }
      result += static_cast<char>(code);
    } else {
      result += text[i] == 'n' ? '\n' : text[i] == 't' ? '\t' : text[i];
    }
  }
  return result;
}

void Lexer::skip_braces() {
  if (!at("{")) fail_expecting("'{'");
  for (std::uint32_t open = 1; open > 0;) {
    if (cursor_.offset == text_.size()) fail("this '{' is never closed");
    const char c = text_[cursor_.offset];
    if (c == '"') {
      skip_string();
    } else if (c != '/' || !skip_comment()) {
      open += (c == '{' ? 1 : 0) - (c == '}' ? 1 : 0);
      cursor_.line += c == '\n' ? 1 : 0;
      ++cursor_.offset;
    }
  }
  advance();
}

void Lexer::fail(Position position, std::string_view reason) const {
  // Without a line break before it, npos + 1 is 0.
  const std::size_t line_start = text_.substr(0, position.offset).rfind('\n') + 1;
  throw Unsupported(fmt::format("cannot read the PTX at line {}, column {}: {}", position.line,
                                position.offset - line_start + 1, reason));
}

void Lexer::fail_expecting(std::string_view what) const {
  fail(fmt::format("expected {}, but found {}", what,
                   at(Token::Kind::kEnd) ? "the end" : in_quotes(token_.text)));
}

char Lexer::ahead(std::uint32_t distance) const {
  return cursor_.offset + distance < text_.size() ? text_[cursor_.offset + distance] : '\0';
}

void Lexer::advance() {
  skip_space();
  const Position start = cursor_;
  const Token::Kind kind = scan_token();
  token_ = {kind, text_.substr(start.offset, cursor_.offset - start.offset), start};
}

Token::Kind Lexer::scan_token() {
  if (cursor_.offset == text_.size()) return Token::Kind::kEnd;
  const char first = ahead();
  if (is_digit(first)) {
    skip_number();
    return Token::Kind::kNumber;
  }
  if (is_word(first) || (first == '%' && is_word(ahead(1)))) {
    ++cursor_.offset;
    skip_word();
    return Token::Kind::kName;
  }
  if (first == '.' && is_word(ahead(1))) {
    ++cursor_.offset;
    for (skip_word(); ahead() == ':' && ahead(1) == ':'; skip_word()) cursor_.offset += 2;
    return Token::Kind::kDotted;
  }
  if (first == '"') {
    skip_string();
    return Token::Kind::kString;
  }
  if (kPunctuation.find(first) == std::string_view::npos) {
    fail(cursor_, fmt::format("unexpected byte 0x{:02x}", static_cast<unsigned char>(first)));
  }
  const bool is_pair =
      std::ranges::find(kPairs, text_.substr(cursor_.offset, 2)) != std::end(kPairs);
  cursor_.offset += is_pair ? 2 : 1;
  return Token::Kind::kPunctuation;
}

void Lexer::skip_space() {
  do {
    for (; is_space(ahead()); ++cursor_.offset) cursor_.line += ahead() == '\n' ? 1 : 0;
  } while (skip_comment());
}

bool Lexer::skip_comment() {
  if (ahead() != '/') return false;
  if (ahead(1) == '/') {
    cursor_.offset = std::min(text_.find('\n', cursor_.offset), text_.size());
    return true;
  }
  if (ahead(1) != '*') return false;
  const std::size_t end = text_.find("*/", cursor_.offset + 2);
  if (end == std::string_view::npos) fail(cursor_, "this comment is never closed");
  cursor_.line += std::count(text_.begin() + cursor_.offset, text_.begin() + end, '\n');
  cursor_.offset = end + 2;
  return true;
}

void Lexer::skip_word() {
  while (is_word(ahead())) ++cursor_.offset;
}

void Lexer::skip_number() {
  const bool has_prefix = ahead() == '0' && is_letter(ahead(1)) && (ahead(1) | ' ') != 'e';
  skip_word();
  if (has_prefix) return;
  if (ahead() == '.') {
    ++cursor_.offset;
    skip_word();
  }
  if ((text_[cursor_.offset - 1] | ' ') == 'e' && (ahead() == '+' || ahead() == '-')) {
    ++cursor_.offset;
    skip_word();
  }
}

void Lexer::skip_string() {
  const Position start = cursor_;
  for (++cursor_.offset; ahead() != '"'; ++cursor_.offset) {
    if (ahead() == '\\') ++cursor_.offset;
    if (ahead() == '\n' || ahead() == '\0') fail(start, "this string is never closed");
  }
  ++cursor_.offset;
}

}  // namespace gridlock::ptx
