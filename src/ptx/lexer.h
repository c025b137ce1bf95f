// PTX text as tokens, with one of look-ahead.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gridlock::ptx {

struct Position {
  std::uint32_t offset = 0;
  std::uint32_t line = 1;
};

struct Token {
  enum class Kind : std::uint8_t {
    kEnd,
    kName,    // ld, %r1, $L__BB0_1, _
    kDotted,  // .reg, .u32, .shared::cta
    kNumber,
    kString,  // with its quotes
    kPunctuation,
  };

  Kind kind = Kind::kEnd;
  std::string_view text{};
  Position position{};
};

// Every failure throws Unsupported, with the line and column.
class Lexer {
 public:
  explicit Lexer(std::string_view text, Position start = {});

  const Token& peek() const { return token_; }
  bool at(std::string_view text) const { return token_.text == text; }
  bool at(Token::Kind kind) const { return token_.kind == kind; }
  Token next();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  Token expect(Token::Kind kind, std::string_view what);
  std::string expect_string();  // with its escapes resolved

  // At a '{': moves past its '}', much faster than token by token.
  void skip_braces();

  [[noreturn]] void fail(Position position, std::string_view reason) const;
  [[noreturn]] void fail(std::string_view reason) const { fail(token_.position, reason); }
  [[noreturn]] void fail_expecting(std::string_view what) const;

  // Counts one level of recursion while it lives, so that no input overflows the stack.
  class Nesting {
   public:
    explicit Nesting(Lexer& lexer);
    Nesting(const Nesting&) = delete;
    ~Nesting() { --lexer_.depth_; }

   private:
    Lexer& lexer_;
  };

 private:
  char ahead(std::uint32_t distance = 0) const;
  void advance();
  Token::Kind scan_token();
  void skip_space();
  bool skip_comment();
  void skip_word();
  void skip_number();
  void skip_string();

  std::string_view text_;
  Position cursor_;
  Token token_;
  std::uint32_t depth_ = 0;
};

// A piece of the text, made short and printable for a message.
std::string in_quotes(std::string_view text);

}  // namespace gridlock::ptx
