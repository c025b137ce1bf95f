// Finds the line of the user's repository that stands for a place in a report. Code scanning can
// show a result nowhere else.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "report/report.h"

namespace gridlock::report {

// Its root is the nearest folder above the current one that has a `.git`, or else the current one.
// The frames that it gives have paths from that root.
class Repository {
 public:
  explicit Repository(const Report& report);

  // A line of a source that was a string is looked for in the files, since most such strings are
  // read from one or stand in one. If it is in none, this gives the line that passed the string.
  std::optional<Frame> find(const Frame& frame) const;
  // For a finding with no line here: the definition of its kernel, or the top of the program.
  Frame stand_in_for(const Finding& finding) const;

 private:
  // How well a line of a file fits; 0 if not at all.
  using Fit = std::function<int(const std::vector<std::string>& lines, std::size_t index)>;

  std::optional<Frame> inside(const Frame& frame) const;
  std::optional<Frame> best_line(const std::vector<std::filesystem::path>& files,
                                 const Fit& fit) const;
  const std::vector<std::filesystem::path>& source_files() const;

  const Report& report_;
  std::filesystem::path root_;
  mutable std::optional<std::vector<std::filesystem::path>> source_files_;
};

}  // namespace gridlock::report
