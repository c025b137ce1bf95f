#include "isa/analysis/early_returns.h"

#include <algorithm>
#include <map>

#include "report/tokens.h"

namespace gridlock::isa {
namespace {

constexpr u32 kLongestFunction = 1000;  // in lines

bool is_return(std::string_view token) {
  return token == "return" || (token.starts_with('#') && token.find("return") != token.npos);
}

// The tokens from the head of the function around a line up to its column. None if it has no head.
report::Tokens tokens_before(const Frame& frame, const report::Sources& sources,
                             std::string& text) {
  text =
      sources.text(frame.file, frame.line - std::min(frame.line, kLongestFunction),
                   frame.line - 1) +
      sources.line(frame.file, frame.line).value_or("").substr(0, std::max(frame.column, 1U) - 1);
  const report::Tokens tokens = report::tokenize(text);
  const auto head = std::find_if(tokens.rbegin(), tokens.rend(), [](std::string_view token) {
    return token == "__global__" || token == "__device__";
  });
  return head == tokens.rend() ? report::Tokens() : report::Tokens(head.base(), tokens.end());
}

// Whether the statement that starts after these tokens of a function is part of an `if` or a loop.
bool ends_in_branch(const report::Tokens& tokens) {
  std::vector<bool> is_conditional{false};  // the latest statement of each open block
  int parentheses = 0;
  for (const std::string_view token : tokens) {
    parentheses += token == "(" ? 1 : token == ")" ? -1 : 0;
    if (token == "if" || token == "else" || token == "for" || token == "while" || token == "switch")
      is_conditional.back() = true;
    if (token == "{") is_conditional.push_back(false);
    if (token == "}" && is_conditional.size() > 1) is_conditional.pop_back();
    if ((token == ";" || token == "}") && parentheses == 0) is_conditional.back() = false;
  }
  return std::ranges::count(is_conditional, true) != 0;
}

// The barrier, or a call that leads to it, stands in a branch, and no `return` comes before either.
bool is_in_branch(const Location& barrier, const report::Sources& sources) {
  if (barrier.line == 0) return false;
  std::vector<Frame> frames = barrier.callers;
  frames.push_back({barrier.file, barrier.line, barrier.column});
  bool found = false;
  for (const Frame& frame : frames) {
    std::string text;
    const report::Tokens tokens = tokens_before(frame, sources, text);
    if (tokens.empty() || std::ranges::any_of(tokens, is_return)) return false;
    found |= ends_in_branch(tokens);
  }
  return found;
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
  const report::Tokens tokens = report::tokenize(text);
  const auto found = std::ranges::find_if(tokens, is_return);
  if (found == tokens.end()) return std::nullopt;
  return std::count(text.begin(), found->begin(), '\n');
}

void find_early_returns(Program& program, const report::Sources& sources) {
  if (std::ranges::count(program.sites, Site::Kind::kBarrier, &Site::kind) == 0) return;
  std::map<const ptx::Body*, FunctionText> functions;
  std::map<ptx::LocationId, bool> in_branch;  // of the kernel's own barriers
  const ptx::Function* const kernel = program.routines[0].function;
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
    // The callers of a function that was not inlined are unknown, and may return early.
    if (site.kind != Site::Kind::kBarrier || site.body != &site.module->body(*kernel)) continue;
    const auto [known, is_first] = in_branch.try_emplace(site.instruction->location);
    if (is_first) known->second = is_in_branch(own, sources);
    facts.is_in_branch = known->second;
  }
}

}  // namespace gridlock::isa
