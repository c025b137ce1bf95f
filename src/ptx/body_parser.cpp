#include "ptx/body_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ptx/constant.h"
#include "ptx/scopes.h"

namespace gridlock::ptx {
namespace {

using Kind = Operand::Kind;

// Those that carry a number or a suffix are here by their stem: %envreg3, %lanemask_lt.
bool is_special_register(std::string_view name) {
  // clang-format off
  constexpr std::string_view kStems[] = {
      "%tid", "%ntid", "%laneid", "%warpid", "%nwarpid", "%ctaid", "%nctaid", "%smid", "%nsmid",
      "%gridid", "%is_explicit_cluster", "%cluster", "%nclusterid", "%lanemask_", "%clock", "%pm",
      "%envreg", "%globaltimer", "%reserved_smem_", "%total_smem_size", "%aggr_smem_size",
      "%dynamic_smem_size", "%current_graph_exec"};
  // clang-format on
  return std::ranges::any_of(kStems, [&](std::string_view stem) { return name.starts_with(stem); });
}

Operand group(Kind kind, std::vector<Operand> elements) {
  return {.kind = kind, .elements = std::move(elements)};
}

Operand literal(Constant constant) {
  const Kind kind = constant.type == Type::kF32   ? Kind::kFloat32
                    : constant.type == Type::kF64 ? Kind::kFloat64
                                                  : Kind::kInteger;
  return {.kind = kind, .value = static_cast<std::int64_t>(constant.bits)};
}

class BodyParser {
 public:
  BodyParser(std::string_view text, Position start, Locations& locations,
             const std::function<bool(std::string_view)>& is_symbol)
      : lexer_(text, start), locations_(locations), is_symbol_(is_symbol) {}

  Body parse(const Definition& definition) {
    for (const Declaration& result : definition.results) {
      if (const auto carried = declare_parameter(result)) carried_results_.push_back(*carried);
    }
    for (const Declaration& parameter : definition.parameters) {
      if (const auto carried = declare_parameter(parameter)) add_move("ld", *carried, {});
    }
    lexer_.expect("{");
    // The last '}' stays unread, so that nothing after the body is looked at.
    while (!lexer_.at("}")) parse_statement();
    for (const Carried& result : carried_results_) add_move("st", result, {});

    for (Instruction& instruction : body_.instructions) {
      for (Operand& operand : instruction.operands) resolve(operand);
    }
    return std::move(body_);
  }

 private:
  // A register or literal that crosses a call in a .param variable.
  struct Carried {
    Operand value;
    Operand variable;
  };

  // A name that is no register or local variable. Until it is resolved, its operand is a kSymbol
  // whose index is its place in `references_`.
  struct Reference {
    Token name;
    Scopes::Id scope;
  };

  std::optional<Carried> declare_parameter(const Declaration& parameter) {
    scopes_.declare(parameter);
    if (!parameter.is_register) return std::nullopt;
    const std::optional<Operand> value = scopes_.find(parameter.name.text);
    if (!value || value->kind != Kind::kRegister) {
      lexer_.fail(parameter.name.position, "a .reg parameter must be one scalar register");
    }
    return Carried{*value, scopes_.add_variable(parameter.variable)};
  }

  void add_move(std::string_view opcode, const Carried& carried, std::optional<Operand> guard) {
    const Type type = body_.variables[carried.variable.index].type;
    Instruction move{.opcode = std::string(opcode),
                     .modifiers = {"param", fmt::format("b{}", 8 * size_of(type))},
                     .guard = std::move(guard),
                     .operands = {carried.value, group(Kind::kAddress, {carried.variable})},
                     .location = location_,
                     .ptx_line = lexer_.peek().position.line};
    if (opcode == "st") std::swap(move.operands[0], move.operands[1]);
    body_.instructions.push_back(std::move(move));
  }

  void parse_statement() {
    if (lexer_.accept(";")) return;
    if (lexer_.accept("{")) return parse_scope();
    if (lexer_.at(Token::Kind::kDotted)) return parse_directive();
    std::optional<Operand> guard;
    if (lexer_.accept("@")) guard = parse_guard();
    const Token name = lexer_.expect(Token::Kind::kName, "an instruction");
    if (!guard && lexer_.accept(":")) return scopes_.declare_label(name, parse_labelled());
    add(parse_instruction(name, std::move(guard)));
  }

  void parse_scope() {
    const Lexer::Nesting nesting(lexer_);
    scopes_.open();
    while (!lexer_.accept("}")) parse_statement();
    scopes_.close();
  }

  void parse_directive() {
    if (lexer_.accept(".loc")) {
      location_ = locations_.parse_loc(lexer_, latest_locations_);
    } else if (lexer_.accept(".pragma")) {
      skip_pragma(lexer_);
    } else {
      const Linkage linkage = declarations_.parse_linkage();
      for (const Declaration& declaration : declarations_.parse_statement(linkage)) {
        scopes_.declare(declaration);
      }
    }
  }

  // What a label stands for.
  Operand parse_labelled() {
    Operand list{.kind = Kind::kList};
    if (lexer_.accept(".branchtargets") || lexer_.accept(".calltargets")) {
      do {
        list.elements.push_back(refer_to(lexer_.expect(Token::Kind::kName, "a name")));
      } while (lexer_.accept(","));
    } else if (lexer_.accept(".callprototype")) {
      declarations_.parse_parameters();
      lexer_.expect("_");
      declarations_.parse_parameters();
      while (lexer_.at(Token::Kind::kDotted) || lexer_.at(Token::Kind::kNumber)) lexer_.next();
    } else {
      return {.kind = Kind::kLabel, .index = static_cast<std::uint32_t>(body_.instructions.size())};
    }
    lexer_.expect(";");
    return list;
  }

  Operand parse_guard() {
    const bool negated = lexer_.accept("!");
    const Token name = lexer_.expect(Token::Kind::kName, "a predicate");
    std::optional<Operand> guard = scopes_.find(name.text);
    if (!guard || guard->kind != Kind::kRegister || body_.registers[guard->index] != Type::kPred) {
      lexer_.fail(name.position, fmt::format("{} is not a predicate", in_quotes(name.text)));
    }
    guard->negated = negated;
    return *guard;
  }

  Instruction parse_instruction(const Token& opcode, std::optional<Operand> guard) {
    Instruction instruction{.opcode = std::string(opcode.text),
                            .guard = std::move(guard),
                            .location = location_,
                            .ptx_line = opcode.position.line};
    while (lexer_.at(Token::Kind::kDotted)) {
      instruction.modifiers.emplace_back(lexer_.next().text.substr(1));
    }
    if (!lexer_.at(";")) {
      do {
        const bool is_list = opcode.text == "call" && lexer_.accept("(");
        instruction.operands.push_back(is_list ? parse_group(Kind::kList, ")") : parse_operand());
      } while (lexer_.accept(","));
    }
    lexer_.expect(";");
    return instruction;
  }

  void add(Instruction instruction) {
    if (instruction.opcode == "call") return add_call(std::move(instruction));
    if (instruction.opcode == "ret") {
      for (const Carried& result : carried_results_) add_move("st", result, instruction.guard);
    }
    body_.instructions.push_back(std::move(instruction));
  }

  // Results and arguments that are not in .param variables are put in new ones.
  void add_call(Instruction call) {
    std::vector<Carried> results;
    for (std::size_t i = 0; i < std::min<std::size_t>(call.operands.size(), 3); ++i) {
      for (Operand& value : call.operands[i].elements) {
        const std::optional<Type> type = type_to_carry(value);
        if (!type) continue;
        const Carried carried{value, scopes_.add_variable({.space = Space::kParam,
                                                           .type = *type,
                                                           .size = size_of(*type),
                                                           .alignment = size_of(*type)})};
        value = carried.variable;
        if (i == 0) {
          results.push_back(carried);
        } else {
          add_move("st", carried, call.guard);
        }
      }
    }
    body_.instructions.push_back(call);
    for (const Carried& result : results) add_move("ld", result, call.guard);
  }

  std::optional<Type> type_to_carry(const Operand& value) const {
    if (value.kind == Kind::kRegister) return body_.registers[value.index];
    if (value.kind == Kind::kFloat32) return Type::kB32;
    if (value.kind == Kind::kInteger || value.kind == Kind::kFloat64) return Type::kB64;
    return std::nullopt;
  }

  Operand parse_operand() {
    const Lexer::Nesting nesting(lexer_);
    if (lexer_.accept("[")) return parse_address();
    Operand first = lexer_.accept("{") ? parse_group(Kind::kVector, "}") : parse_scalar();
    if (!lexer_.accept("|")) return first;
    return group(Kind::kPair, {std::move(first), parse_scalar()});
  }

  Operand parse_group(Kind kind, std::string_view closer) {
    Operand result{.kind = kind};
    if (lexer_.accept(closer)) return result;
    do {
      result.elements.push_back(parse_operand());
    } while (lexer_.accept(","));
    lexer_.expect(closer);
    return result;
  }

  Operand parse_address() {
    Operand address{.kind = Kind::kAddress};
    if (at_name(lexer_)) address.elements.push_back(parse_name());
    if (address.elements.empty() || lexer_.at("+") || lexer_.at("-")) {
      address.value = static_cast<std::int64_t>(parse_integer(lexer_));
    }
    while (lexer_.accept(",")) address.elements.push_back(parse_operand());
    lexer_.expect("]");
    return address;
  }

  static bool at_name(const Lexer& lexer) {
    return lexer.at(Token::Kind::kName) && !lexer.at("WARP_SZ");
  }

  bool accept_negation_of_name() {
    if (!lexer_.at("!") && !lexer_.at("-")) return false;
    Lexer ahead = lexer_;
    ahead.next();
    if (!at_name(ahead)) return false;
    lexer_.next();
    return true;
  }

  Operand parse_scalar() {
    if (lexer_.accept("_")) return {};
    const bool negated = accept_negation_of_name();
    if (!at_name(lexer_)) {
      if (lexer_.at(";") || lexer_.at(",") || lexer_.at("}")) lexer_.fail_expecting("an operand");
      return literal(parse_constant(lexer_));
    }
    Operand operand = parse_name();
    operand.negated = negated;
    const bool is_address = operand.kind == Kind::kVariable || operand.kind == Kind::kSymbol;
    if (is_address && (lexer_.at("+") || lexer_.at("-"))) {
      operand.value = static_cast<std::int64_t>(parse_integer(lexer_));
    }
    return operand;
  }

  Operand parse_name() {
    const Token name = lexer_.next();
    std::optional<Operand> operand = scopes_.find(name.text);
    if (!operand) {
      if (!is_special_register(name.text) || is_symbol_(name.text)) return refer_to(name);
      Operand special{.kind = Kind::kSpecial, .name = std::string(name.text)};
      if (lexer_.at(Token::Kind::kDotted)) special.name += lexer_.next().text;
      return special;
    }
    if (!lexer_.at(Token::Kind::kDotted)) return *std::move(operand);
    if (operand->kind == Kind::kVector) return parse_component(*operand);
    if (operand->kind == Kind::kRegister) operand->name = lexer_.next().text.substr(1);
    return *std::move(operand);
  }

  Operand parse_component(const Operand& vector) {
    constexpr std::string_view kComponents[][2] = {
        {".x", ".r"}, {".y", ".g"}, {".z", ".b"}, {".w", ".a"}};
    for (std::size_t i = 0; i < vector.elements.size(); ++i) {
      if (lexer_.accept(kComponents[i][0]) || lexer_.accept(kComponents[i][1])) {
        return vector.elements[i];
      }
    }
    lexer_.fail_expecting("a component of the vector");
  }

  Operand refer_to(const Token& name) {
    references_.push_back({name, scopes_.current()});
    return {.kind = Kind::kSymbol,
            .index = static_cast<std::uint32_t>(references_.size() - 1),
            .name = std::string(name.text)};
  }

  void resolve(Operand& operand, bool in_list = false) const {
    if (operand.kind == Kind::kSymbol) {
      const auto& [name, scope] = references_[operand.index];
      if (const Operand* label = scopes_.find_label(name.text, scope)) {
        if (in_list && label->kind == Kind::kList) lexer_.fail(name.position, "lists don't nest");
        operand = *label;
      } else if (is_symbol_(name.text)) {
        operand.index = 0;
      } else {
        lexer_.fail(name.position, fmt::format("{} is not declared", in_quotes(name.text)));
      }
    }
    for (Operand& element : operand.elements) resolve(element, operand.kind == Kind::kList);
  }

  Lexer lexer_;
  Locations& locations_;
  const std::function<bool(std::string_view)>& is_symbol_;
  Body body_;
  DeclarationParser declarations_{lexer_};
  Scopes scopes_{lexer_, body_};
  std::vector<Reference> references_;
  std::vector<Carried> carried_results_;
  Locations::Latest latest_locations_;
  LocationId location_ = kNoLocation;
};

}  // namespace

Body parse_body(std::string_view text, const Definition& definition, Locations& locations,
                const std::function<bool(std::string_view)>& is_symbol) {
  return BodyParser(text, definition.body, locations, is_symbol).parse(definition);
}

}  // namespace gridlock::ptx
