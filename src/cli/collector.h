// Turns records into a report, and prints each new thing as it comes.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "cli/console.h"
#include "report/channel/record_file.h"
#include "report/filters/suppressions.h"
#include "report/formats/text.h"
#include "report/report.h"

namespace gridlock::cli {

class Collector {
 public:
  Collector(const report::Settings& settings, Console& console);

  report::Report& report() { return report_; }
  void take(const report::Record& record);
  // The text with which a record fails its test, if it does.
  std::optional<std::string> failure_of_test(const report::Record& record) const;
  void note(const std::string& text);
  void incomplete(const std::string& reason);

  std::string kernel_at(const std::string& kernel, const Frame& place) const;  // "sum at a.cu:7"

  // The findings that were taken since the last call, as a row of --gpu all.
  report::GpuRun recent_findings();
  const std::set<std::string>& left_out() const { return left_out_; }  // the kernels, by --kernel

  // Lists the rules that nothing matched, and such comments in these files.
  void list_unused_suppressions(const std::set<std::filesystem::path>& files);
  void print_summary();

 private:
  void take(report::Finding finding);
  report::Finding as_shown(report::Finding finding) const;
  void advise_on_lines(const report::Finding& finding);
  std::string place_of(const report::Suppression& rule) const;
  std::string shown(const std::string& file) const;

  Console& console_;
  bool warnings_as_errors_;
  report::Suppressions suppressions_;
  report::Report report_;
  report::TextWriter writer_;
  std::string here_;                    // the current folder, with a slash
  std::map<std::size_t, bool> recent_;  // true if it was only ever unlucky
  bool has_stale_read_ = false;
  std::set<std::string> left_out_;
};

}  // namespace gridlock::cli
