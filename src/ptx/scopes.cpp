#include "ptx/scopes.h"

#include <fmt/core.h>

#include <utility>

#include "ptx/limits.h"

namespace gridlock::ptx {

void Scopes::open() {
  scopes_.push_back({.parent = current_});
  current_ = scopes_.size() - 1;
}

void Scopes::declare(const Declaration& declaration) {
  Scope& scope = scopes_[current_];
  const std::string_view name = declaration.name.text;
  const Registers registers{declaration.variable.type, declaration.vector_width,
                            declaration.range.value_or(1)};
  if (declaration.range) {
    if (!scope.ranges.emplace(name, registers).second) declared_twice(declaration.name);
  } else if (scope.names.contains(name) || scope.unused.contains(name)) {
    declared_twice(declaration.name);
  } else if (declaration.is_register) {
    scope.unused.emplace(name, registers);
  } else {
    scope.names.emplace(name, add_variable(declaration.variable));
  }
}

Operand Scopes::add_variable(const Variable& variable) {
  body_.variables.push_back(variable);
  return {.kind = Operand::Kind::kVariable,
          .index = static_cast<std::uint32_t>(body_.variables.size() - 1)};
}

void Scopes::declare_label(const Token& name, Operand meaning) {
  if (!scopes_[current_].labels.emplace(name.text, std::move(meaning)).second) declared_twice(name);
}

std::optional<Operand> Scopes::find(std::string_view name) {
  for (Id id = current_;; id = scopes_[id].parent) {
    Scope& scope = scopes_[id];
    if (const auto known = scope.names.find(name); known != scope.names.end()) return known->second;
    if (const Registers* declared = find_unused(scope, name)) {
      return scope.names[name] = add_register(*declared);
    }
    if (id == 0) return std::nullopt;
  }
}

const Operand* Scopes::find_label(std::string_view name, Id scope) const {
  for (Id id = scope;; id = scopes_[id].parent) {
    const auto known = scopes_[id].labels.find(name);
    if (known != scopes_[id].labels.end()) return &known->second;
    if (id == 0) return nullptr;
  }
}

const Scopes::Registers* Scopes::find_unused(const Scope& scope, std::string_view name) {
  if (const auto known = scope.unused.find(name); known != scope.unused.end())
    return &known->second;
  // %r12 is number 12 of %r<N>, or number 2 of %r1<N>.
  std::uint64_t number = 0;
  for (std::uint64_t weight = 1; weight <= UINT32_MAX; weight *= 10) {
    if (name.empty() || name.back() < '0' || name.back() > '9') break;
    number += weight * (name.back() - '0');
    name.remove_suffix(1);
    const auto range = scope.ranges.find(name);
    if (range != scope.ranges.end() && number < range->second.count) return &range->second;
  }
  return nullptr;
}

Operand Scopes::add_register(const Registers& declared) {
  if (declared.vector_width > 1) {
    Operand vector{.kind = Operand::Kind::kVector};
    for (std::uint32_t i = 0; i < declared.vector_width; ++i) {
      vector.elements.push_back(add_register({declared.type, 1, 1}));
    }
    return vector;
  }
  if (body_.registers.size() == kMaxRegisters) {
    lexer_.fail(fmt::format("the function is over the limit of {} registers", kMaxRegisters));
  }
  body_.registers.push_back(declared.type);
  return {.kind = Operand::Kind::kRegister,
          .index = static_cast<std::uint32_t>(body_.registers.size() - 1)};
}

void Scopes::declared_twice(const Token& name) const {
  lexer_.fail(name.position, fmt::format("{} is declared twice", in_quotes(name.text)));
}

}  // namespace gridlock::ptx
