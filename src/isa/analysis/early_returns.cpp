#include "isa/analysis/early_returns.h"

#include <algorithm>
#include <cctype>
#include <map>

namespace gridlock::isa {
namespace {

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// The length of the comment, literal, word or single character that the text starts with.
std::size_t token_length(std::string_view text) {
  const auto through = [&](std::string_view end) {
    return std::min(text.find(end, 2), text.size()) + end.size();
  };
  if (text.starts_with("//")) return through("\n");
  if (text.starts_with("/*")) return through("*/");
  std::size_t at = 1;
  if (text[0] == '"' || text[0] == '\'') {
    while (at < text.size() && text[at] != text[0] && text[at] != '\n')
      at += text[at] == '\\' ? 2 : 1;
    return at + 1;
  }
  // A number may have apostrophes between its digits.
  const bool is_number = std::isdigit(static_cast<unsigned char>(text[0])) != 0;
  while (is_in_word(text[0]) && at < text.size() &&
         (is_in_word(text[at]) || (is_number && text[at] == '\''))) {
    ++at;
  }
  return at;
}

struct FunctionText {
  Location start;
  u32 last_line = 0;
  bool readable = false;
  std::optional<u32> first_return{};  // its line
};

FunctionText read_function(const Site& site, const report::Sources& sources) {
  const std::vector<ptx::Instruction>& all = site.body->instructions;
  FunctionText function{locate(site, all.front()), locate(site, all.back()).line};
  const std::string text =
      sources.text(function.start.file, function.start.line, function.last_line);
  function.readable = !text.empty();
  if (const std::optional<u32> line = first_return_in(text)) {
    function.first_return = function.start.line + *line;
  }
  return function;
}

}  // namespace

std::optional<u32> first_return_in(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view token = text.substr(at, token_length(text.substr(at)));
    if (token == "return") return std::ranges::count(text.substr(0, at), '\n');
    at += token.size();
  }
  return std::nullopt;
}

void find_early_returns(Program& program, const report::Sources& sources) {
  if (std::ranges::count(program.sites, Site::Kind::kBarrier, &Site::kind) == 0) return;
  std::map<const ptx::Body*, FunctionText> functions;
  for (std::size_t index = 0; index < program.sites.size(); ++index) {
    const Site& site = program.sites[index];
    SiteFacts& facts = program.facts[index];
    if (site.kind != Site::Kind::kBarrier && !facts.tail_merged) continue;
    const auto [entry, is_new] = functions.try_emplace(site.body);
    if (is_new) entry->second = read_function(site, sources);
    const FunctionText& function = entry->second;
    const Location own = locate(site);
    // Of code that was inlined from elsewhere, the function's text says nothing.
    const bool inlined = own.file != function.start.file || own.line < function.start.line;
    facts.function_may_return_early =
        inlined || own.line > function.last_line || function.first_return;
    facts.may_precede_return =
        facts.tail_merged && (inlined || !function.readable || own.line > function.last_line ||
                              function.first_return.value_or(~0U) <= own.line);
  }
}

}  // namespace gridlock::isa
