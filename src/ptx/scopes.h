// The names inside one function, in its nested { } scopes.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "ptx/declarations.h"
#include "ptx/lexer.h"
#include "ptx/syntax.h"

namespace gridlock::ptx {

// Registers and variables are declared before their use. Labels need not be, so a scope outlives
// its closing brace, and they are looked up once the body has been read.
class Scopes {
 public:
  using Id = std::uint32_t;

  // Registers and variables are added to `body`.
  Scopes(const Lexer& lexer, Body& body) : lexer_(lexer), body_(body), scopes_(1) {}

  Id current() const { return current_; }
  void open();
  void close() { current_ = scopes_[current_].parent; }

  void declare(const Declaration& declaration);
  Operand add_variable(const Variable& variable);  // with no name in scope
  void declare_label(const Token& name, Operand meaning);

  std::optional<Operand> find(std::string_view name);
  const Operand* find_label(std::string_view name, Id scope) const;

 private:
  struct Registers {
    Type type;
    std::uint32_t vector_width;
    std::uint32_t count;  // of a range
  };
  template <class T>
  using ByName = std::unordered_map<std::string_view, T>;
  struct Scope {
    Id parent = 0;
    ByName<Operand> names{};
    ByName<Registers> unused{};  // a register gets its index on first use
    ByName<Registers> ranges{};
    ByName<Operand> labels{};
  };

  static const Registers* find_unused(const Scope& scope, std::string_view name);
  Operand add_register(const Registers& declared);
  [[noreturn]] void declared_twice(const Token& name) const;

  const Lexer& lexer_;
  Body& body_;
  std::deque<Scope> scopes_;
  Id current_ = 0;
};

}  // namespace gridlock::ptx
