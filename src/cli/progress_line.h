// Says how far a check has come: in a line that is redrawn on a terminal, and else in one every 30
// seconds.
#pragma once

#include <chrono>
#include <string>

#include "cli/collector.h"
#include "report/channel/record_reader.h"

namespace gridlock::cli {

class ProgressLine {
 public:
  using Progress = report::RecordReader::Progress;

  ProgressLine(Console& console, const Collector& collector, std::string gpu);
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine() { console_.status(""); }

  void update(const Progress& now);

 private:
  Console& console_;
  const Collector& collector_;
  std::string gpu_;
  std::chrono::steady_clock::time_point next_;
  Progress last_;
};

}  // namespace gridlock::cli
