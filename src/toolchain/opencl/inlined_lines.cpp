#include "toolchain/opencl/inlined_lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "base/files.h"
#include "toolchain/opencl/ir_line.h"

namespace gridlock::toolchain::opencl {
namespace {

// A column has 16 bits.
constexpr std::uint32_t kFirstMark = 1 << 13;
constexpr std::uint32_t kLastMark = (1 << 16) - 1;

// The value of a field of a metadata node, such as "12" or "!7"; empty if it has none.
std::string_view field(std::string_view node, std::string_view name) {
  for (const char* const before : {"(", ", "}) {
    const std::string start = fmt::format("{}{}: ", before, name);
    if (const std::size_t at = node.find(start); at != node.npos) {
      node.remove_prefix(at + start.size());
      return node.starts_with('"') ? node.substr(1, node.find('"', 1) - 1)
                                   : node.substr(0, node.find_first_of(",)"));
    }
  }
  return {};
}

}  // namespace

std::string InlinedLines::mark(std::string_view ir) {
  std::map<std::string_view, std::string_view> nodes;
  for (const std::string_view line : split_lines(ir)) {
    if (line.starts_with('!')) nodes[line.substr(0, line.find(' '))] = line;
  }
  std::string marked;
  for (const std::string_view line : split_lines(ir)) {
    const std::string_view column = field(line, "column");
    const std::uint32_t mark = kFirstMark + chains_.size();
    // A column that is as large as a mark needs one too.
    if (!line.starts_with('!') || line.find("!DILocation(") == line.npos || column.empty() ||
        mark > kLastMark || (field(line, "inlinedAt").empty() && number(column) < kFirstMark)) {
      marked.append(line).append("\n");
      continue;
    }
    std::vector<Frame>& chain = chains_.emplace_back();
    for (std::string_view node = line; !node.empty(); node = nodes[field(node, "inlinedAt")]) {
      const std::string_view file = nodes[field(nodes[field(node, "scope")], "file")];
      chain.push_back({std::string(field(file, "filename")), number(field(node, "line")),
                       number(field(node, "column"))});
    }
    const std::size_t at = column.data() - line.data();
    marked += fmt::format("{}{}{}\n", line.substr(0, at), mark, line.substr(at + column.size()));
  }
  return marked;
}

std::string InlinedLines::restore(std::string_view ptx) const {
  std::vector<std::pair<std::string_view, unsigned>> files;
  for (const std::string_view line : split_lines(ptx)) {
    unsigned index = 0;
    if (std::sscanf(std::string(line).c_str(), " .file %u", &index) == 1)
      files.emplace_back(line, index);
  }
  std::string restored;
  for (const std::string_view line : split_lines(ptx)) {
    unsigned file = 0, number = 0, mark = 0;
    if (std::sscanf(std::string(line).c_str(), " .loc %u %u %u", &file, &number, &mark) != 3 ||
        mark < kFirstMark || mark - kFirstMark >= chains_.size()) {
      restored.append(line).append("\n");
      continue;
    }
    const std::vector<Frame>& chain = chains_[mark - kFirstMark];
    std::string inlined_at;
    for (auto frame = chain.rbegin(); frame != chain.rend(); ++frame) {
      const auto known = std::ranges::find_if(files, [&](const auto& any) {
        return any.first.ends_with("/" + frame->file + '"') ||
               any.first.ends_with('"' + frame->file + '"');
      });
      const bool is_own_file = frame->file == chain.front().file;
      if (!is_own_file && known == files.end()) continue;
      const std::string point =
          fmt::format("{} {} {}", is_own_file ? file : known->second, frame->line, frame->column);
      restored += fmt::format("\t.loc\t{}{}\n", point, inlined_at);
      inlined_at = ", inlined_at " + point;
    }
  }
  return restored;
}

}  // namespace gridlock::toolchain::opencl
