#include "wording/parameters.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>

#include "isa/program.h"
#include "report/frames.h"

namespace gridlock::wording {
namespace {

using Words = std::vector<std::string>;

constexpr std::uint32_t kLinesBefore = 2, kLinesAfter = 60;

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// Words and single marks, without comments.
Words split(std::string_view text) {
  Words words;
  while (!text.empty()) {
    std::size_t length = std::ranges::find_if_not(text, is_word) - text.begin();
    if (text.starts_with("//")) {
      length = text.find('\n');
    } else if (text.starts_with("/*")) {
      length = std::min(text.find("*/"), text.size()) + 2;
    } else {
      length = std::max<std::size_t>(length, 1);
      if (std::isspace(static_cast<unsigned char>(text[0])) == 0)
        words.emplace_back(text.substr(0, length));
    }
    text.remove_prefix(std::min(length, text.size()));
  }
  return words;
}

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
  const Words words = split(text);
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

std::uint32_t element_size(const Words& type) {
  static const std::map<std::string, std::uint32_t> kSizes = {
      {"bool", 1},     {"char", 1},  {"uchar", 1},         {"short", 2}, {"ushort", 2},
      {"__half", 2},   {"half", 2},  {"__nv_bfloat16", 2}, {"int", 4},   {"uint", 4},
      {"unsigned", 4}, {"float", 4}, {"long", 8},          {"ulong", 8}, {"double", 8},
      {"longlong", 8}, {"size_t", 8}};
  if (std::ranges::count(type, "*") > 1) return sizeof(memory::Address);
  std::uint32_t size = 0;
  for (const std::string& word : type) {
    const bool vector = word.back() >= '2' && word.back() <= '4';
    const auto found = kSizes.find(vector ? word.substr(0, word.size() - 1) : word);
    if (found == kSizes.end() || (size != 0 && word == "int")) continue;
    size = found->second * (vector ? word.back() - '0' : 1);
  }
  return size;
}

}  // namespace

std::vector<machine::Launch::BufferArgument> pointer_arguments(const machine::Launch& launch,
                                                               const report::Sources& sources) {
  const isa::Kernel& kernel = *launch.kernel;
  if (kernel.program->sites.empty()) return {};
  const isa::Site& site = kernel.program->sites[0];
  const Location start = locate(site, site.body->instructions[0]);
  std::string name = kernel.name.substr(0, kernel.name.find('<'));
  name.erase(0, name.rfind(':') + 1);
  const std::vector<Words> declared =
      parameters_of(sources.text(start.file, start.line - std::min(start.line, kLinesBefore),
                                 start.line + kLinesAfter),
                    name);
  // The mangled name has the types that a template was given.
  const std::vector<Words> types = parameters_of(report::demangled(kernel.declaration->name), name);
  if (declared.size() != kernel.parameters.size()) return {};

  std::vector<machine::Launch::BufferArgument> arguments;
  for (std::size_t i = 0; i < declared.size(); ++i) {
    Words words = declared[i];
    if (!words.empty() && words.back() == "=") words.pop_back();
    const Words& type = types.size() == declared.size() ? types[i] : words;
    memory::Address address = 0;
    if (words.size() < 2 || !is_word(words.back()[0]) || std::ranges::count(type, "*") == 0 ||
        kernel.parameters[i].size != sizeof address) {
      continue;
    }
    std::memcpy(&address, &launch.arguments[kernel.parameters[i].offset], sizeof address);
    arguments.push_back({address, words.back(), element_size(type)});
  }
  return arguments;
}

}  // namespace gridlock::wording
