#include "toolchain/opencl/component_stores.h"

#include <fmt/core.h>

#include <charconv>
#include <span>

#include "base/files.h"
#include "toolchain/opencl/ir_line.h"

namespace gridlock::toolchain::opencl {
namespace {

// The components, as operands, that the instruction changes in its first vector.
std::vector<std::string> changed_by(const IrLine& merge, std::uint64_t length) {
  if (merge.operands.size() < 3) return {};
  if (merge.opcode == "insertelement") return {std::string(merge.operands[2])};
  const std::string_view mask = Operand(merge.operands[2]).value;
  if (merge.opcode != "shufflevector" || !mask.starts_with('<')) return {};
  std::vector<std::string> changed;
  size_t component = 0;
  for (const std::string_view item : split_list(mask.substr(1, mask.size() - 2))) {
    const std::string_view text = Operand(item).value;
    std::uint64_t source = 0;
    std::from_chars(text.data(), text.data() + text.size(), source);
    if (source >= length) changed.push_back(fmt::format("i32 {}", component));
    ++component;
  }
  return changed;
}

// If the lines start with a load, a merge into its value and a store through the same pointer,
// appends what replaces them, and gives their number. A shuffle may come before the merge.
size_t rewrite(std::span<const std::string_view> lines, std::string& out) {
  if (lines.size() < 4 || lines[0].find(" = load <") == std::string_view::npos) return 0;
  const IrLine load(lines[0]);
  const Operand pointer(load.operands.at(1));
  if (pointer.type != "ptr addrspace(1)" || !pointer.value.starts_with('%')) return 0;
  const bool widens = IrLine(lines[2]).opcode == "shufflevector";
  const size_t last = widens ? 3 : 2;
  const IrLine merge(lines[last - 1]), store(lines[last]);
  if (store.opcode != "store" || store.operands.at(1) != load.operands[1] ||
      Operand(store.operands[0]).value != merge.result ||
      Operand(merge.operands[0]).value != load.result) {
    return 0;
  }
  const Sequence vector(load.operands[0]);
  const std::vector<std::string> changed = changed_by(merge, vector.length);
  if (changed.empty()) return 0;

  out += fmt::format("  {} = freeze {} zeroinitializer\n", load.result, load.operands[0]);
  for (const std::string_view line : lines.subspan(1, last - 1)) out.append(line).append("\n");
  for (const std::string& component : changed) {
    out += fmt::format(
        "  %component.{0} = extractelement {1}, {2}\n"
        "  %place.{0} = getelementptr inbounds {3}, {4}, {2}\n"
        "  store {3} %component.{0}, {5} %place.{0}{6}\n",
        out.size(), store.operands[0], component, vector.element, load.operands[1], pointer.type,
        store.debug);
  }
  return last + 1;
}

}  // namespace

std::string with_component_stores(std::string_view ir) {
  const std::vector<std::string_view> lines = split_lines(ir);
  std::string out;
  for (size_t at = 0; at < lines.size();) {
    const size_t replaced = rewrite(std::span(lines).subspan(at), out);
    if (replaced == 0) out.append(lines[at++]).append("\n");
    at += replaced;
  }
  return out;
}

}  // namespace gridlock::toolchain::opencl
