#include "cli/collector.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace gridlock::cli {

using report::Record;

Collector::Collector(const report::Settings& settings, Console& console)
    : console_(console),
      warnings_as_errors_(settings.warnings_as_errors),
      suppressions_(report::Suppressions::load(settings)),
      report_{.gpu = settings.gpu, .seed = settings.seed},
      writer_(report_.sources, console.colour()),
      here_(std::filesystem::current_path() / "") {}

void Collector::take(const Record& record) {
  switch (record.type) {
    case Record::Type::kFinding:
      return take(record.finding);
    case Record::Type::kNote:
      return note(record.text);
    case Record::Type::kIncomplete:
      return incomplete(record.text);
    case Record::Type::kLeftOut:
      left_out_.insert(record.name);
      return;
    case Record::Type::kSource:
      if (!record.location.file.empty())
        report_.origins.try_emplace(record.name,
                                    Frame{shown(record.location.file), record.location.line});
      return report_.sources.add(record.name, record.text);
    case Record::Type::kStop:
      report_.stopped_by = record.name;
      return;
    case Record::Type::kUnsupported: {
      report::Refusal refusal{record.text, record.location};
      refusal.location.file = shown(refusal.location.file);
      if (report_.add(refusal)) console_.print(writer_.refusal(refusal));
      return;
    }
    case Record::Type::kCutShort:
      return note(
          fmt::format("the last launch did not finish: it was in {}",
                      kernel_at(record.name, {record.location.file, record.location.line})));
    case Record::Type::kStart:
    case Record::Type::kRepeat:
    case Record::Type::kSighting:
    case Record::Type::kSettled:
    case Record::Type::kEnd:
      return;
  }
}

report::Finding Collector::as_shown(report::Finding finding) const {
  report::for_each_file(finding, [this](std::string& file) { file = shown(file); });
  if (warnings_as_errors_) finding.severity = report::Severity::kError;
  return finding;
}

std::optional<std::string> Collector::failure_of_test(const Record& record) const {
  // A finding comes again, with its count, when its process is over.
  const bool is_new = record.type == Record::Type::kRepeat || record.finding.count == 0;
  if (record.finding.test.empty() || !is_new ||
      suppressions_.match(record.finding, report_.sources)) {
    return std::nullopt;
  }
  const report::Finding finding = as_shown(record.finding);
  if (finding.severity != report::Severity::kError) return std::nullopt;
  return report::TextWriter(report_.sources, false).finding(finding);
}

void Collector::take(report::Finding finding) {
  // Before the paths are shortened: a rule may give them whole.
  const auto rule = suppressions_.match(finding, report_.sources);
  finding = as_shown(std::move(finding));
  if (rule) {
    report_.add({finding, place_of(*rule), rule->reason});
    return;
  }
  const report::Finding* const known = report_.like(finding);
  const bool is_news = known == nullptr || supersedes(finding, *known);
  if (is_news && known != nullptr)
    console_.print(
        writer_.note("the check has since seen more of an earlier finding, which this replaces:"));
  recent_.try_emplace(report_.add(finding), true).first->second &= finding.is_unlucky;
  has_stale_read_ |= finding.has_stale_read;
  if (!is_news) return;
  console_.print(writer_.finding(finding));
  advise_on_lines(finding);
}

void Collector::advise_on_lines(const report::Finding& finding) {
  for (const Location& location : finding.locations) {
    if (!location.file.empty() || !location.inner.empty()) continue;
    note(location.thread || location.block
             ? "a kernel has no line information; build under 'gridlock build', or add -lineinfo "
               "to nvcc's flags"
             : "the host code has no line information; add -g to the compiler's flags");
  }
}

void Collector::note(const std::string& text) {
  if (report_.add_note(text)) console_.print(writer_.note(text));
}

void Collector::incomplete(const std::string& reason) {
  if (std::ranges::count(report_.incomplete, reason) == 0) report_.incomplete.push_back(reason);
}

report::GpuRun Collector::recent_findings() {
  report::GpuRun run{.gpu = "", .has_stale_read = std::exchange(has_stale_read_, false)};
  for (const auto& [index, is_unlucky] : std::exchange(recent_, {})) {
    run.findings.push_back(index);
    if (is_unlucky) run.unlucky.push_back(index);
  }
  return run;
}

void Collector::list_unused_suppressions(const std::set<std::filesystem::path>& files) {
  std::vector<report::Suppression> rules = suppressions_.rules();
  const auto add_comments = [&](const std::string& file) {
    std::ranges::move(comment_suppressions(file, report_.sources), std::back_inserter(rules));
  };
  for (const std::filesystem::path& file : files) {
    // A comment in a kernel's string counts as the string's, not as the host file's.
    if (report_.sources.strings().empty()) add_comments(file);
  }
  for (const auto& [name, text] : report_.sources.strings()) add_comments(name);

  for (const report::Suppression& rule : rules) {
    const std::string place = place_of(rule);
    if (!rule.built_in &&
        std::ranges::count(report_.suppressed, place, &report::SuppressedFinding::by) == 0) {
      report_.unused_suppressions.push_back(place);
    }
  }
}

void Collector::print_summary() { console_.print(writer_.summary(report_)); }

std::string Collector::kernel_at(const std::string& kernel, const Frame& place) const {
  if (place.file.empty()) return kernel;
  return fmt::format("{} at {}:{}", kernel, shown(place.file), place.line);
}

std::string Collector::place_of(const report::Suppression& rule) const {
  return fmt::format("{}:{}", shown(rule.file_of_rule), rule.line_of_rule);
}

std::string Collector::shown(const std::string& file) const {
  return file.starts_with(here_) && here_ != "/" ? file.substr(here_.size()) : file;
}

}  // namespace gridlock::cli
