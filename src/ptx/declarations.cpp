#include "ptx/declarations.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "ptx/constant.h"
#include "ptx/limits.h"

namespace gridlock::ptx {
namespace {

std::optional<Space> space_named(std::string_view directive) {
  if (directive == ".global") return Space::kGlobal;
  if (directive == ".const") return Space::kConst;
  if (directive == ".shared") return Space::kShared;
  if (directive == ".local") return Space::kLocal;
  if (directive == ".param") return Space::kParam;
  return std::nullopt;
}

// Textures, samplers and surfaces are declared as handles; their instructions are refused.
bool accept_opaque_type(Lexer& lexer) {
  return lexer.accept(".texref") || lexer.accept(".samplerref") || lexer.accept(".surfref");
}

bool at_symbol(const Lexer& lexer) { return lexer.at(Token::Kind::kName) && !lexer.at("WARP_SZ"); }

}  // namespace

void skip_pragma(Lexer& lexer) {
  do {
    lexer.expect_string();
  } while (lexer.accept(","));
  lexer.expect(";");
}

Linkage DeclarationParser::parse_linkage() {
  if (lexer_.accept(".visible")) return Linkage::kVisible;
  if (lexer_.accept(".extern")) return Linkage::kExtern;
  if (lexer_.accept(".weak") || lexer_.accept(".common")) return Linkage::kWeak;
  return Linkage::kInternal;
}

bool DeclarationParser::at_declaration() const {
  return lexer_.at(".reg") || space_named(lexer_.peek().text).has_value();
}

std::vector<Declaration> DeclarationParser::parse_statement(Linkage linkage) {
  Declaration common = parse_qualifiers();
  common.variable.linkage = linkage;
  std::vector<Declaration> declarations;
  do {
    declarations.push_back(parse_declarator(common));
  } while (lexer_.accept(","));
  lexer_.expect(";");
  return declarations;
}

std::vector<Declaration> DeclarationParser::parse_parameters() {
  std::vector<Declaration> parameters;
  if (!lexer_.accept("(") || lexer_.accept(")")) return parameters;
  do {
    if (!lexer_.at(".param") && !lexer_.at(".reg")) lexer_.fail_expecting("a parameter");
    parameters.push_back(parse_declarator(parse_qualifiers()));
  } while (lexer_.accept(","));
  lexer_.expect(")");
  return parameters;
}

bool DeclarationParser::parse_attributes() {
  if (!lexer_.accept(".attribute")) return false;
  bool managed = false;
  lexer_.expect("(");
  do {
    managed |= lexer_.expect(Token::Kind::kDotted, "an attribute").text == ".managed";
    if (lexer_.accept("(")) {
      do {
        parse_integer(lexer_);
      } while (lexer_.accept(","));
      lexer_.expect(")");
    }
  } while (lexer_.accept(","));
  lexer_.expect(")");
  return managed;
}

Declaration DeclarationParser::parse_qualifiers() {
  if (!at_declaration()) lexer_.fail_expecting("a declaration");
  Declaration declaration{.is_register = lexer_.at(".reg")};
  Variable& variable = declaration.variable;
  variable.space = space_named(lexer_.next().text).value_or(Space::kParam);
  std::optional<Type> type;
  std::optional<std::uint32_t> alignment;
  while (lexer_.at(Token::Kind::kDotted)) {
    if (lexer_.at(".attribute")) {
      variable.managed |= parse_attributes();
    } else if (lexer_.accept(".align")) {
      const Position position = lexer_.peek().position;
      alignment = parse_count(lexer_);
      if (!std::has_single_bit(*alignment)) lexer_.fail(position, "expected a power of two");
    } else if (lexer_.accept(".ptr")) {
      parse_pointee(variable);
    } else if (lexer_.at(".v2") || lexer_.at(".v4")) {
      declaration.vector_width = lexer_.next().text == ".v2" ? 2 : 4;
    } else if (accept_opaque_type(lexer_)) {
      type = Type::kB64;
    } else {
      type = type_named(lexer_.peek().text.substr(1));
      if (!type) break;
      lexer_.next();
    }
  }
  if (!type) lexer_.fail_expecting("a type");
  variable.type = *type;
  variable.alignment = alignment.value_or(size_of(*type) * declaration.vector_width);
  return declaration;
}

void DeclarationParser::parse_pointee(Variable& variable) {
  variable.pointee = space_named(lexer_.peek().text).value_or(Space::kGeneric);
  if (variable.pointee != Space::kGeneric) lexer_.next();
  accept_opaque_type(lexer_);
  if (lexer_.accept(".align")) parse_count(lexer_);
}

Declaration DeclarationParser::parse_declarator(Declaration declaration) {
  Variable& variable = declaration.variable;
  declaration.name = lexer_.expect(Token::Kind::kName, "a name");
  variable.name = declaration.name.text;
  if (declaration.is_register && lexer_.accept("<")) {
    declaration.range = parse_count(lexer_);
    lexer_.expect(">");
  }

  std::vector<std::uint64_t> sizes;  // first the extents, 0 where there is none
  while (!declaration.is_register && lexer_.accept("[")) {
    sizes.push_back(lexer_.at("]") ? 0 : parse_integer(lexer_));
    lexer_.expect("]");
  }
  if (declaration.vector_width > 1) sizes.push_back(declaration.vector_width);
  sizes.push_back(size_of(variable.type));
  for (std::size_t level = sizes.size() - 1; level-- > 0;) {
    if (sizes[level] > kMaxVariableBytes / std::max<std::uint64_t>(sizes[level + 1], 1)) {
      lexer_.fail(declaration.name.position,
                  fmt::format("{} is over the limit of {} GiB for a variable",
                              in_quotes(variable.name), kMaxVariableBytes >> 30));
    }
    sizes[level] *= sizes[level + 1];
  }
  variable.size = sizes.front();

  if (lexer_.at("=")) {
    if (variable.space != Space::kGlobal && variable.space != Space::kConst) {
      lexer_.fail("only .global and .const variables may have an initialiser");
    }
    lexer_.next();
    if (sizes.size() == 1 && lexer_.at("{")) {
      lexer_.skip_braces();  // the fields of a texture or sampler
    } else {
      variable.size = parse_initialiser(variable, 0, sizes);
    }
  }
  return declaration;
}

std::uint64_t DeclarationParser::parse_initialiser(Variable& variable, std::uint64_t offset,
                                                   std::span<const std::uint64_t> sizes) {
  const std::uint64_t end = offset + sizes.front();
  if (sizes.size() == 1) {
    parse_element(variable, offset);
    return end;
  }
  const Lexer::Nesting nesting(lexer_);
  lexer_.expect("{");
  if (!lexer_.at("}")) {
    do {
      if (sizes.front() != 0 && offset >= end) lexer_.fail("the initialiser has too many values");
      offset = parse_initialiser(variable, offset, sizes.subspan(1));
    } while (lexer_.accept(","));
  }
  lexer_.expect("}");
  return std::max(offset, end);
}

void DeclarationParser::parse_element(Variable& variable, std::uint64_t offset) {
  const unsigned size = size_of(variable.type);
  initialiser_bytes_ += offset + size - variable.initialiser.size();
  if (initialiser_bytes_ > kMaxInitialiserBytes) {
    lexer_.fail(
        fmt::format("initialisers are over the limit of {} MiB", kMaxInitialiserBytes >> 20));
  }
  variable.initialiser.resize(offset + size);

  if (at_symbol(lexer_)) {
    variable.relocations.push_back(parse_address(offset));
    variable.relocations.back().bytes = std::min(size, 8U);
    return;
  }
  std::uint64_t bits = parse_constant(lexer_).bits_as(variable.type);
  if (lexer_.at("(")) {  // 0xFF00(x) is byte 1 of x
    const int shift = std::countr_zero(bits);
    if (bits == 0 || shift % 8 != 0 || bits >> shift != 0xFF) lexer_.fail("this is no byte mask");
    lexer_.next();
    if (at_symbol(lexer_)) {
      variable.relocations.push_back(parse_address(offset));
      variable.relocations.back().first_byte = shift / 8;
      variable.relocations.back().bytes = 1;
      bits = 0;
    } else {
      bits = (parse_integer(lexer_) & bits) >> shift;
    }
    lexer_.expect(")");
  }
  for (unsigned byte = 0; byte < std::min(size, 8U); ++byte) {
    variable.initialiser[offset + byte] = static_cast<std::uint8_t>(bits >> 8 * byte);
  }
}

Relocation DeclarationParser::parse_address(std::uint64_t offset) {
  Relocation relocation{.offset = offset, .symbol = std::string(lexer_.next().text)};
  if (relocation.symbol == "generic" && lexer_.accept("(")) {
    relocation.symbol = lexer_.expect(Token::Kind::kName, "a variable").text;
    lexer_.expect(")");
  }
  if (lexer_.at("+") || lexer_.at("-")) {
    relocation.addend = static_cast<std::int64_t>(parse_integer(lexer_));
  }
  return relocation;
}

}  // namespace gridlock::ptx
