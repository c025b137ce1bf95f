#include "toolchain/opencl/ir_line.h"

#include <algorithm>
#include <charconv>

#include "base/integers.h"

namespace gridlock::toolchain::opencl {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

// Where `wanted` stands outside all brackets and quotes.
std::vector<size_t> outermost(std::string_view text, char wanted) {
  std::vector<size_t> places;
  int depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') quoted = !quoted;
    if (quoted) continue;
    if (std::string_view("([{<").find(text[at]) != kNowhere) ++depth;
    if (std::string_view(")]}>").find(text[at]) != kNowhere) --depth;
    if (depth == 0 && text[at] == wanted) places.push_back(at);
  }
  return places;
}

}  // namespace

std::vector<std::string_view> split_list(std::string_view list) {
  std::vector<std::string_view> items;
  size_t start = 0;
  for (const size_t comma : outermost(list, ',')) {
    items.push_back(trimmed(list.substr(start, comma - start)));
    start = comma + 1;
  }
  items.push_back(trimmed(list.substr(start)));
  return items;
}

Operand::Operand(std::string_view text) {
  const std::vector<size_t> blanks = outermost(text, ' ');
  if (blanks.empty()) return;
  const auto expression = std::ranges::find_if(blanks, [&](size_t blank) {
    const std::string_view rest = text.substr(blank + 1);
    return rest.starts_with("getelementptr ") || rest.starts_with("addrspacecast ");
  });
  const size_t blank = expression != blanks.end() ? *expression : blanks.back();
  type = text.substr(0, blank);
  value = text.substr(blank + 1);
}

Sequence::Sequence(std::string_view type) {
  const size_t times = type.find(" x ");
  if (times == kNowhere || (!type.starts_with('[') && !type.starts_with('<'))) return;
  std::from_chars(type.data() + 1, type.data() + times, length);
  element = type.substr(times + 3, type.size() - times - 4);
}

IrLine::IrLine(std::string_view text) {
  text = trimmed(text);
  if (const size_t equals = text.find(" = ");
      equals != kNowhere && (text.starts_with('%') || text.starts_with('@'))) {
    result = text.substr(0, equals);
    text.remove_prefix(equals + 3);
  }
  opcode = text.substr(0, text.find(' '));
  operands = split_list(text.substr(opcode.size()));
  if (const size_t start = text.find(", !dbg "); start != kNowhere) {
    debug = text.substr(start, text.find(',', start + 1) - start);
  }
}

std::uint32_t number(std::string_view text, int base) {
  std::uint32_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, base);
  return value;
}

}  // namespace gridlock::toolchain::opencl
