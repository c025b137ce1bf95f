// Findings that the user has chosen to live with: rules from files, and comments in the source.
// docs/ci.md gives both formats.
#pragma once

#include <cstdint>
#include <map>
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

  // gridlock's own rules excuse only a library's own pair of accesses within a launch: not an
  // access of the user's that races with one of them, nor the order of the user's streams.
  bool built_in = false;

  bool covers(Cause found) const {
    return cause.value_or(found) == found && !(built_in && found == Cause::kStreamOrder);
  }
};

// The rules that match a finding in all but its cause, which only diagnosis finds. In order.
using Candidates = std::vector<const Suppression*>;

// The one that suppresses the finding if it has this cause, or null.
const Suppression* first_covering(const Candidates& candidates, Cause cause);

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
  // Rules, and then comments at the finding's lines. It looks at the kind, the kernel and the
  // locations alone. They last as long as this object.
  Candidates candidates(const Finding& finding, const Sources& sources) const;
  // The first of those that covers its cause.
  std::optional<Suppression> match(const Finding& finding, const Sources& sources) const;

 private:
  std::vector<Suppression> rules_;
  mutable std::map<std::string, std::vector<Suppression>> comments_;  // by file
};

}  // namespace gridlock::report
