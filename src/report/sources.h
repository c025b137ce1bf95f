// Source text, for quoting: from files, or from the strings that OpenCL programs are built from.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gridlock::report {

class Sources {
 public:
  void add(const std::string& name, const std::string& text);
  const std::map<std::string, std::string>& strings() const { return strings_; }

  const std::vector<std::string>& lines(const std::string& file) const;  // none if unreadable
  std::optional<std::string> line(const std::string& file, std::uint32_t number) const;
  // Those of the lines from `first` to `last` that exist.
  std::string text(const std::string& file, std::uint32_t first, std::uint32_t last) const;

 private:
  std::map<std::string, std::string> strings_;
  mutable std::map<std::string, std::vector<std::string>> lines_;
};

}  // namespace gridlock::report
