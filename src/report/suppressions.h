// Findings that the user has chosen to live with: rules from files, and comments in the source.
// docs/ci.md gives both formats.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/finding.h"
#include "report/settings.h"
#include "report/sources.h"

namespace gridlock::report {

// Every field that is set must match. The strings are patterns, with * and ? as in a shell.
struct Suppression {
  std::string file_of_rule{};
  std::uint32_t line_of_rule = 0;
  std::string reason{};

  std::optional<Kind> kind{};
  std::optional<Cause> cause{};
  std::string kernel{};
  // These three must hold of one frame of one location.
  std::string file{};  // the whole path, or its last parts
  std::uint32_t line = 0;
  std::string function{};
};

// What stands for the file of gridlock's own rules.
inline constexpr std::string_view kBuiltIn = "built-in";

// Throws std::runtime_error, with `file` and the line in its message.
std::vector<Suppression> parse_suppressions(std::string_view text, const std::string& file);

// One for each "gridlock: ignore" comment in the file.
std::vector<Suppression> comment_suppressions(const std::string& file, const Sources& sources);

class Suppressions {
 public:
  explicit Suppressions(std::vector<Suppression> rules) : rules_(std::move(rules)) {}
  static Suppressions load(const Settings& settings);

  const std::vector<Suppression>& rules() const { return rules_; }
  // The first rule that matches, or else a comment at one of the finding's lines.
  std::optional<Suppression> match(const Finding& finding, const Sources& sources) const;

 private:
  std::vector<Suppression> rules_;
};

}  // namespace gridlock::report
