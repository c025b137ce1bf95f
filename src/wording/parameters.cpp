#include "wording/parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "isa/program.h"
#include "report/frames.h"
#include "wording/declarations.h"

namespace gridlock::wording {
namespace {

using Words = report::Tokens;

constexpr std::uint32_t kLinesBefore = 2, kLinesAfter = 60;

// Past the first `name`, and its template arguments, that a list follows.
Words::const_iterator after_name(const Words& words, const std::string& name) {
  for (auto at = words.begin(); at != words.end();) {
    if (*at++ != name) continue;
    for (int depth = 0; at != words.end() && (depth > 0 || *at == "<"); ++at) {
      depth += *at == "<" ? 1 : *at == ">" ? -1 : 0;
    }
    if (at != words.end() && *at == "(") return at;
  }
  return words.end();
}

// Each parameter's words, but for those in brackets and its default value.
std::vector<Words> parameters_of(std::string_view text, const std::string& name) {
  const Words words = report::tokenize(text);
  std::vector<Words> all(1);
  int depth = 0;
  for (auto at = after_name(words, name); at != words.end(); ++at) {
    if (*at == ")" || *at == ">" || *at == "]") {
      if (--depth == 0) return all;
    } else if (*at == "(" || *at == "<" || *at == "[") {
      ++depth;
    } else if (depth == 1 && *at == ",") {
      all.emplace_back();
    } else if (depth == 1 && (all.back().empty() || all.back().back() != "=")) {
      all.back().push_back(*at);
    }
  }
  return {};
}

// Follows the members and the short arrays of a structure that is passed by value.
void add_pointers(const std::byte* bytes, const std::string& name, const SourceType& type,
                  std::vector<PointerArgument>& pointers) {
  constexpr u64 kLongestArray = 16;
  if (type.kind == SourceType::Kind::kPointer) {
    memory::Address address = 0;
    std::memcpy(&address, bytes, sizeof address);
    pointers.push_back({address, name, type.element});
  } else if (type.kind == SourceType::Kind::kArray) {
    const u64 step = type.element->size;
    for (u64 index = 0; index < std::min(type.size / step, kLongestArray); ++index)
      add_pointers(bytes + index * step, fmt::format("{}[{}]", name, index), *type.element,
                   pointers);
  }
  for (const SourceType::Member& member : type.members) {
    if (member.name.starts_with('_')) continue;  // a library's own
    add_pointers(bytes + member.offset, member.name.empty() ? name : name + "." + member.name,
                 *member.type, pointers);
  }
}

TypePointer pointer_named_by(const Words& words) {
  const auto stars = std::ranges::count(words, "*");
  if (stars == 0) return nullptr;
  const u32 size = stars > 1 ? sizeof(memory::Address) : size_of_builtin(words);
  return std::make_shared<SourceType>(
      SourceType{SourceType::Kind::kPointer, sizeof(memory::Address), scalar_type(size)});
}

}  // namespace

Location start_of(const isa::Kernel& kernel) {
  if (kernel.program->sites.empty()) return {};
  const isa::Site& site = kernel.program->sites[0];
  return locate(site, site.body->instructions[0]);
}

std::vector<PointerArgument> pointer_arguments(const machine::Launch& launch,
                                               const report::Sources& sources) {
  std::vector<PointerArgument> pointers;
  for (const machine::Launch::BufferArgument& buffer : launch.buffer_arguments)
    pointers.push_back(
        {buffer.address, buffer.name, scalar_type(buffer.element_size), buffer.in_parent});
  if (launch.language == report::Language::kOpenCl) return pointers;

  const isa::Kernel& kernel = *launch.kernel;
  const Location start = start_of(kernel);
  std::string name = kernel.name.substr(0, kernel.name.find('<'));
  name.erase(0, name.rfind(':') + 1);
  const std::string text = sources.text(start.file, start.line - std::min(start.line, kLinesBefore),
                                        start.line + kLinesAfter);
  const std::vector<Words> declared = parameters_of(text, name);
  if (declared.size() != kernel.parameters.size()) return {};
  // The mangled name has the types that a template was given.
  const std::string signature = report::demangled(kernel.declaration->name);
  const std::vector<Words> spelled = parameters_of(signature, name);
  const std::vector<TypePointer> known =
      launch.debug_info != nullptr ? launch.debug_info->parameters() : std::vector<TypePointer>();

  for (std::size_t i = 0; i < declared.size(); ++i) {
    Words words = declared[i];
    if (!words.empty() && words.back() == "=") words.pop_back();
    TypePointer type = known.size() == declared.size() ? known[i] : nullptr;
    if (type == nullptr)
      type = pointer_named_by(spelled.size() == declared.size() ? spelled[i] : words);
    if (words.size() >= 2 && report::is_word(words.back()) && type != nullptr &&
        type->size == kernel.parameters[i].size) {
      add_pointers(&launch.arguments[kernel.parameters[i].offset], std::string(words.back()), *type,
                   pointers);
    }
  }
  return pointers;
}

}  // namespace gridlock::wording
