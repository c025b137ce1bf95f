#include "ptx/constant.h"

#include <fmt/core.h>

#include <bit>
#include <charconv>
#include <optional>

namespace gridlock::ptx {
namespace {

Constant truth(bool value) { return {Type::kS64, value ? 1U : 0U}; }
Constant real(double value) { return {Type::kF64, std::bit_cast<std::uint64_t>(value)}; }

double as_double(Constant constant) {
  switch (constant.type) {
    case Type::kF64:
      return std::bit_cast<double>(constant.bits);
    case Type::kF32:
      return std::bit_cast<float>(static_cast<std::uint32_t>(constant.bits));
    case Type::kS64:
      return static_cast<double>(static_cast<std::int64_t>(constant.bits));
    default:
      return static_cast<double>(constant.bits);
  }
}

template <class T, class... Base>
std::optional<T> number_in(std::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<Constant> literal(std::string_view text) {
  const char prefix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | ' ') : '\0';
  if (prefix == 'f' || prefix == 'd') {
    const Type type = prefix == 'f' ? Type::kF32 : Type::kF64;
    const auto bits = number_in<std::uint64_t>(text.substr(2), 16);
    if (!bits || text.size() != 2 + 2 * size_of(type)) return std::nullopt;
    return Constant{type, *bits};
  }
  if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    const auto value = number_in<double>(text);
    return value ? std::optional(real(*value)) : std::nullopt;
  }
  const bool marked_unsigned = (text.back() | ' ') == 'u';
  if (marked_unsigned) text.remove_suffix(1);
  const auto bits = prefix == 'x'   ? number_in<std::uint64_t>(text.substr(2), 16)
                    : prefix == 'b' ? number_in<std::uint64_t>(text.substr(2), 2)
                                    : number_in<std::uint64_t>(text, text[0] == '0' ? 8 : 10);
  if (!bits) return std::nullopt;
  return Constant{marked_unsigned || *bits > INT64_MAX ? Type::kU64 : Type::kS64, *bits};
}

Constant parse_literal(Lexer& lexer) {
  const Token token = lexer.expect(Token::Kind::kNumber, "a number");
  const std::optional<Constant> value = literal(token.text);
  if (!value) lexer.fail(token.position, fmt::format("{} is not a number", in_quotes(token.text)));
  return *value;
}

// 0 if the token is no binary operator.
int precedence(const Token& token) {
  constexpr std::pair<std::string_view, int> kOperators[] = {
      {"||", 1}, {"&&", 2}, {"|", 3}, {"^", 4},  {"&", 5},  {"==", 6},
      {"!=", 6}, {"<", 7},  {">", 7}, {"<=", 7}, {">=", 7}, {"<<", 8},
      {">>", 8}, {"+", 9},  {"-", 9}, {"*", 10}, {"/", 10}, {"%", 10}};
  for (const auto& [text, level] : kOperators) {
    if (text == token.text) return level;
  }
  return 0;
}

template <class T>
std::optional<Constant> compare(std::string_view op, T a, T b) {
  if (op == "==") return truth(a == b);
  if (op == "!=") return truth(a != b);
  if (op == "<") return truth(a < b);
  if (op == ">") return truth(a > b);
  if (op == "<=") return truth(a <= b);
  if (op == ">=") return truth(a >= b);
  return std::nullopt;
}

std::optional<Constant> apply_to_reals(std::string_view op, double a, double b) {
  if (op == "+") return real(a + b);
  if (op == "-") return real(a - b);
  if (op == "*") return real(a * b);
  if (op == "/") return real(a / b);
  return compare(op, a, b);
}

std::optional<Constant> apply(std::string_view op, Constant left, Constant right) {
  if (is_float(left.type) || is_float(right.type)) {
    return apply_to_reals(op, as_double(left), as_double(right));
  }
  const Type type = left.type == right.type ? left.type : Type::kU64;
  const std::uint64_t a = left.bits, b = right.bits;
  const auto signed_a = static_cast<std::int64_t>(a), signed_b = static_cast<std::int64_t>(b);
  if (op == "+") return Constant{type, a + b};
  if (op == "-") return Constant{type, a - b};
  if (op == "*") return Constant{type, a * b};
  if (op == "&") return Constant{Type::kU64, a & b};
  if (op == "|") return Constant{Type::kU64, a | b};
  if (op == "^") return Constant{Type::kU64, a ^ b};
  if (op == "&&") return truth(a != 0 && b != 0);
  if (op == "||") return truth(a != 0 || b != 0);
  if (op == "<<") return Constant{left.type, a << (b & 63)};
  if (op == ">>") {
    return Constant{left.type, is_signed(left.type) ? signed_a >> (b & 63) : a >> (b & 63)};
  }
  if (op == "/" || op == "%") {
    if (b == 0) return std::nullopt;
    if (op == "%") return Constant{Type::kS64, a % b};
    if (!is_signed(type)) return Constant{type, a / b};
    return Constant{type, signed_b == -1 ? -a : signed_a / signed_b};
  }
  return is_signed(type) ? compare(op, signed_a, signed_b) : compare(op, a, b);
}

Constant parse_unary(Lexer& lexer) {
  const Lexer::Nesting nesting(lexer);
  if (lexer.accept("+")) return parse_unary(lexer);
  if (lexer.accept("!")) return truth(parse_unary(lexer).bits == 0);
  if (lexer.accept("~")) return {Type::kU64, ~parse_unary(lexer).bits};
  if (lexer.accept("-")) {
    const auto [type, bits] = parse_unary(lexer);
    return {type, is_float(type) ? bits ^ std::uint64_t{1} << (8 * size_of(type) - 1) : -bits};
  }
  if (lexer.accept("WARP_SZ")) return {Type::kS64, 32};
  if (!lexer.accept("(")) return parse_literal(lexer);
  if (lexer.at(".s64") || lexer.at(".u64")) {
    const Type type = lexer.next().text == ".s64" ? Type::kS64 : Type::kU64;
    lexer.expect(")");
    return {type, parse_unary(lexer).bits};
  }
  const Constant inner = parse_constant(lexer);
  lexer.expect(")");
  return inner;
}

Constant parse_binary(Lexer& lexer, int lowest) {
  Constant left = parse_unary(lexer);
  while (precedence(lexer.peek()) >= lowest) {
    const Token op = lexer.next();
    const auto result = apply(op.text, left, parse_binary(lexer, precedence(op) + 1));
    if (!result) lexer.fail(op.position, fmt::format("{} has no value here", in_quotes(op.text)));
    left = *result;
  }
  return left;
}

}  // namespace

std::uint64_t Constant::bits_as(Type wanted) const {
  if (wanted == type) return bits;
  if (wanted == Type::kF64) return real(as_double(*this)).bits;
  if (wanted == Type::kF32 || (type == Type::kF64 && size_of(wanted) == 4)) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(as_double(*this)));
  }
  return bits;
}

Constant parse_constant(Lexer& lexer) {
  const Constant condition = parse_binary(lexer, 1);
  if (!lexer.accept("?")) return condition;
  const Lexer::Nesting nesting(lexer);
  const Constant if_true = parse_constant(lexer);
  lexer.expect(":");
  const Constant if_false = parse_constant(lexer);
  return condition.bits != 0 ? if_true : if_false;
}

std::uint64_t parse_integer(Lexer& lexer) {
  const Position start = lexer.peek().position;
  const Constant value = parse_constant(lexer);
  if (is_float(value.type)) lexer.fail(start, "expected an integer");
  return value.bits;
}

std::uint32_t parse_count(Lexer& lexer) {
  const Position start = lexer.peek().position;
  const Constant value = parse_literal(lexer);
  if (is_float(value.type) || value.bits > UINT32_MAX) {
    lexer.fail(start, "expected an integer of up to 32 bits");
  }
  return static_cast<std::uint32_t>(value.bits);
}

}  // namespace gridlock::ptx
