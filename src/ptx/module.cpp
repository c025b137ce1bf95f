#include "ptx/module.h"

#include <fmt/core.h>

#include <charconv>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "base/unsupported.h"
#include "ptx/body_parser.h"
#include "ptx/constant.h"
#include "ptx/limits.h"

namespace gridlock::ptx {
namespace {

template <class T>
using ByName = std::unordered_map<std::string_view, T>;

// What one pass over a module finds. Its names are views of the text.
struct Outline {
  unsigned version = 0;
  unsigned target = 0;
  std::vector<Variable> variables;
  std::vector<Function> functions;
  ByName<std::size_t> variable_index;
  ByName<std::size_t> function_index;
  ByName<Definition> definitions;
  Locations locations;
};

std::vector<Variable> variables_of(const std::vector<Declaration>& declarations) {
  std::vector<Variable> variables;
  variables.reserve(declarations.size());
  for (const Declaration& declaration : declarations) variables.push_back(declaration.variable);
  return variables;
}

class OutlineParser {
 public:
  explicit OutlineParser(std::string_view text) : lexer_(text) {}

  Outline parse() {
    parse_header();
    while (!lexer_.at(Token::Kind::kEnd)) parse_statement();
    for (const auto& [alias, original] : aliases_) define_alias(alias, original);
    return std::move(outline_);
  }

 private:
  void parse_header() {
    lexer_.expect(".version");
    const std::string_view version = lexer_.expect(Token::Kind::kNumber, "a version").text;
    for (const char digit : version.substr(0, 4)) {
      if (digit != '.') outline_.version = 10 * outline_.version + (digit - '0');
    }
    lexer_.expect(".target");
    do {
      const std::string_view name = lexer_.expect(Token::Kind::kName, "a target").text;
      if (name.starts_with("sm_") || name.starts_with("compute_")) {
        const std::string_view number = name.substr(name.find('_') + 1);
        std::from_chars(number.data(), number.data() + number.size(), outline_.target);
      }
    } while (lexer_.accept(","));
    // Before PTX 2.3 there was no such directive, and addresses had the host's size.
    if (outline_.version < 23) return;
    if (!lexer_.accept(".address_size") || !lexer_.accept("64")) {
      lexer_.fail("only .address_size 64 is supported");
    }
  }

  void parse_statement() {
    if (lexer_.accept(";")) return;
    if (lexer_.accept(".file")) return outline_.locations.parse_file(lexer_);
    if (lexer_.accept(".section")) return parse_section();
    if (lexer_.accept(".pragma")) return skip_pragma(lexer_);
    if (lexer_.accept(".alias")) return parse_alias();
    if (lexer_.accept(".loc")) {  // outside a body, it describes no instruction
      while (lexer_.at(Token::Kind::kNumber)) lexer_.next();
      return;
    }
    const Linkage linkage = declarations_.parse_linkage();
    if (lexer_.at(".entry") || lexer_.at(".func")) return parse_function(linkage);
    for (Declaration& declaration : declarations_.parse_statement(linkage)) {
      add_variable(std::move(declaration));
    }
  }

  void parse_section() {
    if (lexer_.accept(".debug_str")) return outline_.locations.parse_strings(lexer_);
    lexer_.expect(Token::Kind::kDotted, "the name of a section");
    lexer_.skip_braces();
  }

  void parse_alias() {
    const Token alias = lexer_.expect(Token::Kind::kName, "a function");
    lexer_.expect(",");
    aliases_.emplace_back(alias, lexer_.expect(Token::Kind::kName, "a function"));
    lexer_.expect(";");
  }

  void define_alias(const Token& alias, const Token& original) {
    const auto definition = outline_.definitions.find(original.text);
    if (definition == outline_.definitions.end()) fail(original, "is not defined");
    Function function = outline_.functions[outline_.function_index.at(original.text)];
    function.name = alias.text;
    if (const auto known = outline_.function_index.find(alias.text);
        known != outline_.function_index.end()) {
      function.linkage = outline_.functions[known->second].linkage;
    }
    add_function(alias, std::move(function), Definition(definition->second));
  }

  void add_variable(Declaration declaration) {
    if (declaration.variable.space == Space::kParam)
      fail(declaration.name, "is outside a function");
    const auto [known, is_new] =
        outline_.variable_index.try_emplace(declaration.name.text, outline_.variables.size());
    if (is_new) {
      outline_.variables.push_back(std::move(declaration.variable));
    } else if (declaration.variable.linkage != Linkage::kExtern) {
      Variable& earlier = outline_.variables[known->second];
      if (earlier.linkage != Linkage::kExtern) fail(declaration.name, "is defined twice");
      earlier = std::move(declaration.variable);
    }
  }

  void parse_function(Linkage linkage) {
    Function function{.is_kernel = lexer_.next().text == ".entry", .linkage = linkage};
    declarations_.parse_attributes();
    Definition definition{.results = declarations_.parse_parameters()};
    const Token name = lexer_.expect(Token::Kind::kName, "the name of a function");
    definition.parameters = declarations_.parse_parameters();
    function.name = name.text;
    function.results = variables_of(definition.results);
    function.parameters = variables_of(definition.parameters);
    while (parse_function_directive(function)) {
    }
    function.is_defined = lexer_.at("{");
    if (function.is_defined) {
      definition.body = lexer_.peek().position;
      lexer_.skip_braces();
    }
    add_function(name, std::move(function), std::move(definition));
  }

  bool parse_function_directive(Function& function) {
    if (lexer_.accept(".maxntid")) {
      function.max_threads = parse_extent();
    } else if (lexer_.accept(".reqntid")) {
      function.required_threads = parse_extent();
    } else if (lexer_.accept(".reqnctapercluster")) {
      function.required_cluster = parse_extent();
    } else if (lexer_.accept(".explicitcluster")) {
      function.explicit_cluster = true;
    } else if (lexer_.accept(".pragma")) {
      skip_pragma(lexer_);
    } else {
      return skip_tuning_directive();
    }
    return true;
  }

  bool skip_tuning_directive() {
    for (const std::string_view directive :
         {".minnctapersm", ".maxnctapersm", ".maxnreg", ".local_maxnreg", ".maxclusterrank",
          ".abi_preserve", ".abi_preserve_control"}) {
      if (lexer_.accept(directive)) {
        parse_count(lexer_);
        return true;
      }
    }
    return lexer_.accept(".noreturn");
  }

  Extent parse_extent() {
    Extent extent{parse_count(lexer_), 1, 1};
    for (std::size_t i = 1; i < extent.size() && lexer_.accept(","); ++i) {
      extent[i] = parse_count(lexer_);
    }
    return extent;
  }

  void add_function(const Token& name, Function function, Definition definition) {
    if (function.is_defined &&
        !outline_.definitions.emplace(name.text, std::move(definition)).second) {
      fail(name, "is defined twice");
    }
    const auto [known, is_new] =
        outline_.function_index.try_emplace(name.text, outline_.functions.size());
    if (is_new) {
      outline_.functions.push_back(std::move(function));
    } else if (function.is_defined) {
      outline_.functions[known->second] = std::move(function);
    }
  }

  [[noreturn]] void fail(const Token& name, std::string_view fault) const {
    lexer_.fail(name.position, fmt::format("{} {}", in_quotes(name.text), fault));
  }

  Lexer lexer_;
  DeclarationParser declarations_{lexer_};
  Outline outline_;
  std::vector<std::pair<Token, Token>> aliases_;
};

}  // namespace

struct Module::Contents {
  std::string text;
  Outline outline;
  std::mutex mutex;  // over the bodies and the locations that they add
  ByName<Body> bodies;
};

Module::Module(std::string text) : contents_(std::make_unique<Contents>()) {
  if (text.size() > kMaxTextBytes) {
    throw Unsupported(fmt::format("the PTX is over the limit of {} MiB", kMaxTextBytes >> 20));
  }
  contents_->text = std::move(text);
  contents_->outline = OutlineParser(contents_->text).parse();
}

Module::~Module() = default;

unsigned Module::version() const { return contents_->outline.version; }
unsigned Module::target() const { return contents_->outline.target; }
bool Module::has_line_information() const { return contents_->outline.locations.has_files(); }
std::span<const Variable> Module::variables() const { return contents_->outline.variables; }
std::span<const Function> Module::functions() const { return contents_->outline.functions; }

const Function* Module::find_function(std::string_view name) const {
  const Outline& outline = contents_->outline;
  const auto known = outline.function_index.find(name);
  return known != outline.function_index.end() ? &outline.functions[known->second] : nullptr;
}

const Body& Module::body(const Function& function) const {
  Outline& outline = contents_->outline;
  const auto definition = outline.definitions.find(function.name);
  if (definition == outline.definitions.end()) {
    throw Unsupported(fmt::format("the function {} is not defined", function.name));
  }
  const std::scoped_lock lock(contents_->mutex);
  if (const auto known = contents_->bodies.find(function.name); known != contents_->bodies.end()) {
    return known->second;
  }
  Body body = parse_body(
      contents_->text, definition->second, outline.locations, [&](std::string_view name) {
        return outline.variable_index.contains(name) || outline.function_index.contains(name);
      });
  return contents_->bodies[definition->first] = std::move(body);
}

std::vector<Frame> Module::frames(LocationId location) const {
  const std::scoped_lock lock(contents_->mutex);
  return contents_->outline.locations.frames(location);
}

}  // namespace gridlock::ptx
