// Prints an entry of the manual's page on findings, which is built in.
#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "cli/commands.h"
#include "report/names.h"

namespace gridlock::cli {
namespace {

constexpr std::string_view kManual =
#include "findings.inc"
    ;

// How many # a heading starts with; 0 for any other line.
size_t level_of(std::string_view line) {
  const size_t level = line.find_first_not_of('#');
  return level != line.npos && line[level] == ' ' ? level : 0;
}

// From the heading that names the topic, up to the next one of its rank or above.
std::string entry_for(const std::string& topic) {
  std::string entry;
  size_t open_level = 0;
  for (const std::string_view line : split_lines(kManual)) {
    const size_t level = level_of(line);
    if (level != 0 && level <= open_level) break;
    if (open_level == 0 && line.find(fmt::format("`{}`", topic)) != line.npos) open_level = level;
    if (open_level != 0) entry += fmt::format("{}\n", line);
  }
  return entry.substr(0, entry.find_last_not_of('\n') + 1);
}

}  // namespace

int explain(const std::string& topic) {
  if (topic.empty()) {
    fmt::print("Kinds:\n");
    for (const std::string_view kind : report::kKindNames) fmt::print("  {}\n", kind);
    fmt::print("Causes:\n");
    for (const std::string_view cause : report::kCauseNames) {
      if (!cause.empty()) fmt::print("  {}\n", cause);
    }
    return 0;
  }
  const std::string entry = entry_for(topic);
  if (entry.empty()) {
    throw std::runtime_error(
        fmt::format("'{}' is not a kind or a cause; 'gridlock explain' lists them", topic));
  }
  fmt::print("{}\n", entry);
  return 0;
}

}  // namespace gridlock::cli
