// Declarations of variables, registers and parameters, at any scope.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ptx/lexer.h"
#include "ptx/syntax.h"

namespace gridlock::ptx {

struct Declaration {
  Variable variable{};  // a register's space is .param
  Token name{};
  bool is_register = false;
  std::uint32_t vector_width = 1;
  std::optional<std::uint32_t> range{};  // the N of %r<N>
};

class DeclarationParser {
 public:
  explicit DeclarationParser(Lexer& lexer) : lexer_(lexer) {}

  Linkage parse_linkage();
  bool at_declaration() const;
  std::vector<Declaration> parse_statement(Linkage linkage);  // .reg .b32 a, b;
  std::vector<Declaration> parse_parameters();                // (.param .b32 a, ...), or nothing
  bool parse_attributes();  // .attribute(...), if there is one; says whether it has .managed

 private:
  Declaration parse_qualifiers();
  Declaration parse_declarator(Declaration declaration);
  void parse_pointee(Variable& variable);
  // `sizes` has the bytes of the part at `offset`, then of each level within it. Gives its end.
  std::uint64_t parse_initialiser(Variable& variable, std::uint64_t offset,
                                  std::span<const std::uint64_t> sizes);
  void parse_element(Variable& variable, std::uint64_t offset);
  Relocation parse_address(std::uint64_t offset);

  Lexer& lexer_;
  std::uint64_t initialiser_bytes_ = 0;
};

// The rest of a .pragma, which only guides optimisation.
void skip_pragma(Lexer& lexer);

}  // namespace gridlock::ptx
