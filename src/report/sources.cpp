#include "report/sources.h"

#include <algorithm>

#include "base/files.h"

namespace gridlock::report {

void Sources::add(const std::string& name, const std::string& text) {
  if (strings_.emplace(name, text).second) lines_.erase(name);
}

const std::vector<std::string>& Sources::lines(const std::string& file) const {
  const auto [entry, is_new] = lines_.try_emplace(file);
  if (is_new) {
    const auto string = strings_.find(file);
    const std::string text =
        string != strings_.end() ? string->second : try_read_file(file).value_or("");
    for (const std::string_view line : split_lines(text)) entry->second.emplace_back(line);
  }
  return entry->second;
}

std::optional<std::string> Sources::line(const std::string& file, std::uint32_t number) const {
  const std::vector<std::string>& all = lines(file);
  if (number == 0 || number > all.size()) return std::nullopt;
  return all[number - 1];
}

std::string Sources::text(const std::string& file, std::uint32_t first, std::uint32_t last) const {
  const std::vector<std::string>& all = lines(file);
  std::string text;
  for (std::size_t at = std::max(first, 1U); at <= last && at <= all.size(); ++at) {
    text += all[at - 1] + '\n';
  }
  return text;
}

}  // namespace gridlock::report
