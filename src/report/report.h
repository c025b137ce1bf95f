// The outcome of a whole check.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/finding.h"
#include "report/sources.h"

namespace gridlock::report {

// The values are the command's exit codes.
enum class Verdict : std::uint8_t { kClean = 0, kErrors = 1, kNotChecked = 2, kProgramFailed = 3 };

struct SuppressedFinding {
  Finding finding;
  std::string by;  // where the suppression stands: "gridlock.supp:4"
  std::string reason;
};

struct Refusal {
  std::string reason;
  Location location{};
};

// One row of --gpu all.
struct GpuRun {
  std::string gpu;
  std::optional<int> exit_code{};
  std::vector<std::size_t> findings{};  // indices in the report's
  std::size_t output = 0;               // runs with equal numbers printed the same
  std::string last_line{};              // of that output
  std::vector<std::size_t> unlucky{};   // those of `findings` that the usual timing did not show
  bool has_stale_read = false;          // with that timing; it is not stored
};

struct Report {
  std::string gpu{};
  std::uint64_t seed = 1;
  std::optional<int> exit_code{};  // the program's; none if it did not run to its own end
  std::vector<Finding> findings{};
  std::vector<SuppressedFinding> suppressed{};
  std::vector<std::string> unused_suppressions{};
  std::vector<Refusal> unsupported{};
  std::vector<std::string> incomplete{};  // why work may have gone unseen, beyond the user's wish
  std::vector<std::string> notes{};
  std::uint64_t checked_launches = 0;
  std::uint64_t unchecked_launches = 0;
  std::uint64_t library_operations = 0;
  std::string stopped_by{};  // the option that ended the program early
  std::vector<GpuRun> gpus{};
  std::string difference{};  // a sentence on what makes those GPUs differ
  Sources sources{};
  std::map<std::string, Frame>
      origins{};          // of the sources that are strings: the lines that gave them
  std::string program{};  // its first source, or else its command

  Finding* like(const Finding& finding);  // the one with its identity, or null

  // Each joins what it is given with its like, if that is here; the last three say if it is new.
  std::size_t add(const Finding& finding);  // gives its index
  bool add(const SuppressedFinding& hit);
  bool add(const Refusal& refusal);
  bool add_note(const std::string& note);
  void merge(const Report& other);

  std::size_t count(Severity severity) const;
  Verdict verdict() const;
};

// Equal for findings that are one fault: the same kind, kernel and source lines.
std::string identity(const Finding& finding);

// Of two findings that are one fault, whether the later says more: it is graver, or wider.
bool supersedes(const Finding& later, const Finding& known);

// "data-race missing-acquire", or the kind alone.
std::string label(const Finding& finding);

inline Location as_location(const Frame& caller) {
  return {"caller", caller.file, caller.line, caller.column, {}, "called from here"};
}

// Calls `change` on the name of every file in the finding.
template <class Change>
void for_each_file(Finding& finding, Change change) {
  for (Location& location : finding.locations) {
    change(location.file);
    for (Frame& frame : location.inner) change(frame.file);
    for (Frame& frame : location.callers) change(frame.file);
  }
  if (finding.fix) {
    change(finding.fix->file);
    for (Edit& edit : finding.fix->edits) change(edit.file);
  }
  for (Timeline& timeline : finding.timelines) {
    for (Timeline::Step& step : timeline.steps) change(step.file);
  }
}

}  // namespace gridlock::report
