#include "ptx/bundle.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <iterator>

#include "base/files.h"

namespace gridlock::ptx {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNextPart = "\n// gridlock: next part\n";
constexpr std::string_view kSource = "\n// gridlock: source ";
constexpr std::string_view kSourceLine = "//|";

// A compiler puts its folder before a name that is relative.
bool names(const fs::path& file, const fs::path& name) {
  return file.lexically_normal() == fs::absolute(name).lexically_normal() || file == name;
}

std::string unique_name(const fs::path& file, const std::string& text) {
  if (try_read_file(file) == text) return file;
  const auto digest = static_cast<std::uint32_t>(std::hash<std::string>()(text));
  return fmt::format("{}-{:08x}{}", file.stem().string(), digest, file.extension().string());
}

// Gives what comes before the next mark, and moves past both.
std::string_view take_until(std::string_view& text, std::string_view mark) {
  const std::string_view front = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(text.size(), front.size() + mark.size()));
  return front;
}

}  // namespace

void Bundle::add(Bundle other) {
  std::ranges::move(other.parts, std::back_inserter(parts));
  sources.merge(other.sources);
}

void Bundle::add(std::string_view part, const SourceTexts& strings) {
  std::string& text = parts.emplace_back();
  for (const std::string_view line : split_lines(part)) {
    std::string_view rest = line;
    const std::string_view directive = take_until(rest, "\"");
    const bool is_file = directive.starts_with("\t.file") || directive.starts_with(".file");
    const fs::path file = is_file ? take_until(rest, "\"") : "";
    const auto string = std::ranges::find_if(
        strings, [&](const auto& named) { return is_file && names(file, named.first); });
    if (string == strings.end()) {
      text.append(line).append("\n");
      continue;
    }
    const std::string name = unique_name(file, string->second);
    sources[name] = string->second;
    text += fmt::format("{}\"{}\"{}\n", directive, name, rest);
  }
}

std::string pack(const Bundle& bundle) {
  std::string text;
  for (const std::string& part : bundle.parts)
    text.append(&part == bundle.parts.data() ? "" : kNextPart).append(part);
  for (const auto& [name, source] : bundle.sources) {
    text.append(kSource).append(name);
    for (const std::string_view line : split_lines(source))
      text.append("\n").append(kSourceLine).append(line);
  }
  return text + '\n';
}

Bundle unpack(std::string_view text) {
  Bundle bundle;
  std::string_view code = take_until(text, kSource);
  do {
    bundle.parts.emplace_back(take_until(code, kNextPart));
  } while (!code.empty());
  while (!text.empty()) {
    std::string_view lines = take_until(text, kSource);
    std::string& source = bundle.sources[std::string(take_until(lines, "\n"))];
    for (const std::string_view line : split_lines(lines)) {
      if (line.starts_with(kSourceLine))
        source.append(line.substr(kSourceLine.size())).append("\n");
    }
  }
  return bundle;
}

}  // namespace gridlock::ptx
