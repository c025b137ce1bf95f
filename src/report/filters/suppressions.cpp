#include "report/filters/suppressions.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <stdexcept>

#include "base/files.h"
#include "report/frames.h"
#include "report/names.h"

namespace gridlock::report {
namespace {

constexpr std::string_view kDefaults =
#include "base/integers.h"
#include "default_suppressions.inc"
    ;
constexpr std::string_view kHeading = "gridlock-suppressions";
constexpr std::string_view kVersion = "1";
constexpr std::string_view kMarker = "gridlock: ignore";
constexpr std::string_view kBlanks = " \t";

std::string_view trim(std::string_view text, std::string_view unwanted = kBlanks) {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

struct Line {
  std::vector<std::string> words;
  std::string comment;
};

// Double quotes keep blanks and # in a word.
Line split_words(std::string_view text) {
  Line line;
  for (text = trim(text); !text.empty() && text.front() != '#'; text = trim(text)) {
    std::string& word = line.words.emplace_back();
    bool quoted = false;
    for (; !text.empty() && (quoted || kBlanks.find(text.front()) == kNowhere);
         text.remove_prefix(1)) {
      if (text.front() == '"') {
        quoted = !quoted;
      } else {
        word += text.front();
      }
    }
    if (quoted) throw std::runtime_error("a quotation mark is not closed");
  }
  line.comment = trim(text, "# \t");
  return line;
}

template <class Enum, size_t N>
Enum named(const std::array<std::string_view, N>& names, const std::string& key,
           const std::string& value) {
  if (const std::optional<Enum> known = from_name<Enum>(names, value)) return *known;
  throw std::runtime_error(
      fmt::format("'{}' is not a {}; 'gridlock explain' lists them", value, key));
}

std::uint32_t line_number(const std::string& value) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
  if (error != std::errc() || *end != '\0' || number == 0) {
    throw std::runtime_error(fmt::format("'{}' is not a line number", value));
  }
  return number;
}

void set_field(Suppression& rule, const std::string& key, const std::string& value) {
  if (key == "kind") {
    rule.kind = named<Kind>(kKindNames, key, value);
  } else if (key == "cause") {
    rule.cause = named<Cause>(kCauseNames, key, value);
  } else if (key == "kernel") {
    rule.kernel = value;
  } else if (key == "file") {
    rule.file = value.starts_with("./") ? value.substr(2) : value;
  } else if (key == "line") {
    rule.line = line_number(value);
  } else if (key == "function") {
    rule.function = value;
  } else {
    throw std::runtime_error(
        fmt::format("'{}' is not one of kind, cause, kernel, file, line and function", key));
  }
}

Suppression parse_rule(const Line& line) {
  Suppression rule{.reason = line.comment};
  std::set<std::string> keys;
  for (const std::string& word : line.words) {
    const size_t equals = word.find('=');
    if (equals == kNowhere || equals + 1 == word.size()) {
      throw std::runtime_error(fmt::format("'{}' is not of the form key=value", word));
    }
    const std::string key = word.substr(0, equals);
    if (!keys.insert(key).second) throw std::runtime_error(fmt::format("{} is given twice", key));
    set_field(rule, key, word.substr(equals + 1));
  }
  if (keys.contains("file") && rule.file.empty()) throw std::runtime_error("file names no file");
  if (rule.line != 0 && rule.file.empty()) throw std::runtime_error("line needs a file");
  return rule;
}

void check_heading(const Line& line) {
  if (line.words.size() != 2 || line.words[0] != kHeading) {
    throw std::runtime_error(fmt::format("the file must start with '{} {}'", kHeading, kVersion));
  }
  if (line.words[1] != kVersion) {
    throw std::runtime_error(fmt::format("this is version {}, and this gridlock reads version {}",
                                         line.words[1], kVersion));
  }
}

bool fits(const std::string& pattern, const std::string& text) {
  return pattern.empty() || pattern == text || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool fits_frame(const Suppression& rule, const Frame& frame) {
  const bool in_file = fits(rule.file, frame.file) || fits("*/" + rule.file, frame.file) ||
                       frame.file.ends_with("/" + rule.file);
  return in_file && (rule.line == 0 || rule.line == frame.line) &&
         fits(rule.function, short_name(frame.function));
}

// A call of the host's that fails for its bounds is an api-error too.
bool is_of_kind(const Finding& finding, Kind kind) {
  return finding.kind == kind ||
         (kind == Kind::kApiError && finding.kind == Kind::kOutOfBounds && finding.kernel.empty() &&
          !finding.locations.empty() && finding.locations[0].role == "call");
}

bool matches_but_for_cause(const Suppression& rule, const Finding& finding) {
  if ((rule.kind && !is_of_kind(finding, *rule.kind)) || !fits(rule.kernel, finding.kernel))
    return false;
  if (rule.file.empty() && rule.function.empty()) return true;
  const auto fits_location = [&](const Location& location) {
    return fits_frame(rule, {location.file, location.line}) ||
           std::ranges::any_of(location.inner,
                               [&](const Frame& frame) { return fits_frame(rule, frame); });
  };
  const auto is_the_users = [&](const Location& location) {
    // A library may hand its own undefined value to the user's functor.
    if (finding.kind == Kind::kUninitializedRead && location.role != "read") return false;
    return location.inner.empty() && !fits_location(location);
  };
  return std::ranges::any_of(finding.locations, fits_location) &&
         !(rule.built_in && std::ranges::any_of(finding.locations, is_the_users));
}

}  // namespace

std::vector<Suppression> parse_suppressions(std::string_view text, const std::string& file) {
  std::vector<Suppression> rules;
  std::uint32_t number = 0;
  bool has_heading = false;
  std::string comment_above;
  try {
    if (text.find('\0') != kNowhere) throw std::runtime_error("this is not UTF-8 text");
    for (const std::string_view raw : split_lines(text)) {
      ++number;
      const Line line = split_words(raw);
      if (line.words.empty()) {
        comment_above =
            line.comment.empty() ? "" : fmt::format("{} {}", comment_above, line.comment);
        continue;
      }
      if (std::exchange(has_heading, true)) {
        Suppression& rule = rules.emplace_back(parse_rule(line));
        rule.file_of_rule = file;
        rule.line_of_rule = number;
        if (rule.reason.empty()) rule.reason = trim(comment_above);
      } else {
        check_heading(line);
      }
      comment_above.clear();
    }
    if (!has_heading) check_heading({});
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}:{}: {}", file, std::max(number, 1U), error.what()));
  }
  return rules;
}

std::vector<Suppression> comment_suppressions(const std::string& file, const Sources& sources) {
  std::vector<Suppression> rules;
  std::uint32_t number = 0;
  for (const std::string_view line : sources.lines(file)) {
    ++number;
    const size_t marker = line.find(kMarker);
    if (marker == kNowhere) continue;
    const std::string_view before = trim(line.substr(0, marker));
    if (!before.ends_with("//") && !before.ends_with("/*")) continue;

    std::string_view rest = line.substr(marker + kMarker.size());
    rest = trim(rest.substr(0, rest.find("*/")));
    const std::string_view kind = rest.substr(0, rest.find_first_of(" \t:,("));
    const bool stands_alone = before.size() == 2;
    rules.push_back({.file_of_rule = file,
                     .line_of_rule = number,
                     .reason = std::string(trim(rest.substr(kind.size()), " \t:,-()")),
                     .kind = from_name<Kind>(kKindNames, kind),
                     .file = file,
                     .line = stands_alone ? number + 1 : number});
  }
  return rules;
}

const Suppression* first_covering(const Candidates& candidates, Cause cause) {
  const auto found = std::ranges::find_if(
      candidates, [&](const Suppression* rule) { return rule->covers(cause); });
  return found == candidates.end() ? nullptr : *found;
}

Suppressions Suppressions::load(const Settings& settings) {
  std::vector<Suppression> rules;
  for (const auto& [file, text] : settings.suppression_files)
    std::ranges::move(parse_suppressions(text, file), std::back_inserter(rules));
  if (settings.default_suppressions) {
    for (Suppression& rule : parse_suppressions(kDefaults, std::string(kBuiltIn)))
      rules.emplace_back(std::move(rule)).built_in = true;
  }
  return Suppressions(std::move(rules));
}

Candidates Suppressions::candidates(const Finding& finding, const Sources& sources) const {
  Candidates found;
  for (const Suppression& rule : rules_) {
    if (matches_but_for_cause(rule, finding)) found.push_back(&rule);
  }
  for (const Location& location : finding.locations) {
    const auto [comments, is_new] = comments_.try_emplace(location.file);
    if (is_new) comments->second = comment_suppressions(location.file, sources);
    for (const Suppression& comment : comments->second) {
      // A comment with a misspelt kind matches nothing, and so is listed as unused.
      if (comment.kind && is_of_kind(finding, *comment.kind) && comment.line == location.line)
        found.push_back(&comment);
    }
  }
  return found;
}

std::optional<Suppression> Suppressions::match(const Finding& finding,
                                               const Sources& sources) const {
  const Suppression* const rule = first_covering(candidates(finding, sources), finding.cause);
  return rule == nullptr ? std::nullopt : std::optional(*rule);
}

}  // namespace gridlock::report
