#include "wording/declarations.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <filesystem>
#include <map>
#include <set>

#include "wording/constants.h"

namespace gridlock::wording {
namespace {

using report::Tokens;
using Span = std::span<const std::string_view>;

bool names_memory(std::string_view token) {
  static const std::set<std::string_view> kWords = {"__shared__",  "__device__", "__constant__",
                                                    "__managed__", "__local",    "local"};
  return kWords.contains(token);
}

bool is_qualifier(std::string_view token) {
  static const std::set<std::string_view> kWords = {
      "const", "volatile", "static", "extern", "struct", "class", "typename", "__restrict__"};
  return kWords.contains(token) || names_memory(token);
}

// nvcc spells a letter outside ASCII as _u00e9.
std::string with_own_letters(std::string_view name) {
  std::string text;
  while (!name.empty()) {
    const std::size_t length = name.starts_with("_u") ? 6 : name.starts_with("_U") ? 10 : 0;
    u32 letter = 0;
    if (length == 0 || length > name.size() ||
        std::from_chars(&name[2], name.data() + length, letter, 16).ptr != name.data() + length ||
        letter < 0xA0) {
      text += name.front();
      name.remove_prefix(1);
      continue;
    }
    const std::u32string one(1, letter);
    const std::u8string bytes = std::filesystem::path(one).u8string();
    text.append(bytes.begin(), bytes.end());
    name.remove_prefix(length);
  }
  return text;
}

// Past the token, or past the bracket that closes it.
std::size_t skip(Span tokens, std::size_t at) {
  // Inside other brackets, < and > may be operators.
  const bool is_angle = tokens[at] == "<";
  int depth = 0;
  do {
    const std::string_view token = tokens[at];
    depth += token == "(" || token == "[" || (is_angle && token == "<") ? 1 : 0;
    depth -= token == ")" || token == "]" || (is_angle && token == ">") ? 1 : 0;
  } while (++at < tokens.size() && depth > 0);
  return at;
}

TypePointer type_named_by(const Tokens& words, const DebugInfo* debug_info) {
  if (words.empty() || words.back() == "<") return nullptr;
  const u32 size = size_of_builtin({words.back()}) != 0 ? size_of_builtin(words) : 0;
  // Only the debug information has the members of a vector, such as float4.
  const bool is_scalar =
      size != 0 && std::isdigit(static_cast<unsigned char>(words.back().back())) == 0;
  const TypePointer known = is_scalar || debug_info == nullptr
                                ? nullptr
                                : debug_info->type_named(std::string(words.back()));
  return known != nullptr ? known : scalar_type(size);
}

std::optional<Declaration> read_statement(Span statement, const std::string& name,
                                          const Constants& constants, const DebugInfo* debug_info) {
  Tokens type;
  bool is_type_whole = false, is_pointer = false;
  for (std::size_t at = 0; at < statement.size(); at = skip(statement, at)) {
    const std::string_view token = statement[at];
    const std::string_view next = at + 1 < statement.size() ? statement[at + 1] : ";";
    const bool is_declared = report::is_word(token) && !type.empty() &&
                             (next == "[" || next == "," || next == "=" || next == ";");
    if (is_declared && token == name) {
      Declaration found{
          name, is_pointer ? scalar_type(sizeof(void*)) : type_named_by(type, debug_info), {}};
      for (++at; at < statement.size() && statement[at] == "["; at = skip(statement, at)) {
        const std::size_t end = skip(statement, at);
        found.lengths.push_back(end > at + 2
                                    ? constants.evaluate(statement.subspan(at + 1, end - at - 2))
                                    : std::nullopt);
      }
      return found;
    }
    is_type_whole |= is_declared;
    is_pointer = token == "*" || (is_pointer && token != ",");
    const bool is_attribute = next == "(";
    if (!is_type_whole && !is_attribute && !is_qualifier(token) &&
        (report::is_word(token) || token == "<"))
      type.push_back(token);
  }
  return std::nullopt;
}

std::optional<Declaration> find_in_file(const std::string& name, const Frame& use,
                                        const report::Sources& sources,
                                        const DebugInfo* debug_info) {
  std::string text = sources.text(use.file, 1, use.line);
  const std::size_t before_use = text.size();
  text += sources.text(use.file, use.line + 1, ~0U);
  const Tokens tokens = report::tokenize(text);
  const Constants constants(tokens, debug_info);
  std::optional<Declaration> nearest;
  for (auto begin = tokens.begin(); begin != tokens.end();) {
    const auto end = std::find_if(begin, tokens.end(), [](std::string_view token) {
      return token == ";" || token == "{" || token == "}" || token.starts_with('#');
    });
    if (nearest && static_cast<std::size_t>(begin->data() - text.data()) >= before_use) break;
    if (std::find(begin, end, name) != end && std::any_of(begin, end, names_memory)) {
      if (auto found = read_statement({begin, end}, name, constants, debug_info)) nearest = found;
    }
    begin = end == tokens.end() ? end : end + 1;
  }
  return nearest;
}

}  // namespace

TypePointer Declaration::type(u64 bytes) const {
  u64 known = element != nullptr ? element->size : 1;
  int unknown = element != nullptr ? 0 : 1;
  for (const std::optional<u64>& length : lengths) {
    known *= length.value_or(1);
    unknown += length ? 0 : 1;
  }
  if (known == 0 || (unknown == 0 && known != bytes)) return nullptr;
  // With several lengths unknown, the elements are counted over all dimensions.
  if (unknown > 1) return array_type(element, 0);
  if (lengths.empty()) return element;
  TypePointer whole = element != nullptr ? element : scalar_type(bytes / known);
  for (auto length = lengths.rbegin(); length != lengths.rend(); ++length)
    whole = array_type(whole, length->value_or(bytes / known));
  return whole;
}

std::optional<Declaration> find_declaration(const std::string& name, std::span<const Frame> lines,
                                            const report::Sources& sources,
                                            const DebugInfo* debug_info) {
  for (const Frame& line : lines) {
    for (const std::string& spelling : std::set{name, with_own_letters(name)}) {
      if (auto found = find_in_file(spelling, line, sources, debug_info)) return found;
    }
  }
  return std::nullopt;
}

u32 size_of_builtin(const Tokens& words) {
  static const std::map<std::string_view, u32> kSizes = {
      {"bool", 1},    {"char", 1},          {"uchar", 1},   {"int8_t", 1},   {"uint8_t", 1},
      {"short", 2},   {"ushort", 2},        {"int16_t", 2}, {"uint16_t", 2}, {"__half", 2},
      {"half", 2},    {"__nv_bfloat16", 2}, {"int", 4},     {"uint", 4},     {"unsigned", 4},
      {"int32_t", 4}, {"uint32_t", 4},      {"float", 4},   {"long", 8},     {"ulong", 8},
      {"int64_t", 8}, {"uint64_t", 8},      {"double", 8},  {"longlong", 8}, {"size_t", 8}};
  u32 size = 0;
  for (const std::string_view word : words) {
    const bool vector = word.back() >= '2' && word.back() <= '4';
    const auto found = kSizes.find(vector ? word.substr(0, word.size() - 1) : word);
    if (found == kSizes.end() || (size != 0 && word == "int")) continue;
    size = found->second * (vector ? word.back() - '0' : 1);
  }
  return size;
}

}  // namespace gridlock::wording
