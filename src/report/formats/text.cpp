#include "report/formats/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "report/formats/printable.h"
#include "report/names.h"

namespace gridlock::report {
namespace {

constexpr std::string_view kBold = "1";
constexpr std::string_view kFaint = "2";
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kGreen = "1;32";
constexpr std::string_view kMagenta = "1;35";
constexpr std::string_view kCyan = "1;36";
constexpr size_t kLongestQuote = 240;

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string place(const std::string& file, std::uint32_t line) {
  return line == 0 ? file : fmt::format("{}:{}", file, line);
}

std::string findings_of(const GpuRun& run, const Report& report) {
  std::map<std::string, int> labels;
  for (const size_t index : run.findings) {
    if (std::ranges::count(run.unlucky, index) == 0) ++labels[label(report.findings.at(index))];
  }
  std::string text;
  for (const auto& [what, count] : labels) {
    if (!text.empty()) text += ", ";
    text += count == 1 ? what : fmt::format("{} x {}", count, what);
  }
  return text.empty() ? "none" : text;
}

std::string gpu_table(const Report& report) {
  std::vector<std::array<std::string, 4>> rows = {{"GPU", "Findings", "Exit", "Output"}};
  for (const GpuRun& run : report.gpus) rows.push_back(gpu_row(run, report));
  size_t width = 0;
  for (const auto& row : rows) width = std::max(width, row[1].size());
  std::string text = fmt::format("{}\n", kUsualTitle);
  for (const auto& [gpu, findings, exit, output] : rows) {
    text += printable(fmt::format("{:<8} {:<{}}  {:>4}  {}", gpu, findings, width, exit, output)) +
            "\n";
  }
  text += printable(report.difference) + "\n\n";
  const std::vector<std::string> unlucky = unlucky_findings(report);
  if (unlucky.empty()) return text;
  text += fmt::format("{}\n", kUnluckyTitle);
  for (const std::string& line : unlucky) text += fmt::format("  {}\n", printable(line));
  return text + "\n";
}

std::string suppression_lines(const Report& report) {
  std::string text;
  for (const SuppressedFinding& hit : report.suppressed) {
    text += fmt::format("suppressed: {}\n", printable(headline(hit)));
  }
  for (const std::string& unused : report.unused_suppressions) {
    text += fmt::format("unused suppression: {}\n", printable(unused));
  }
  return text;
}

}  // namespace

std::string headline(const Finding& finding) {
  if (finding.cause == Cause::kNone) return finding.message;
  return fmt::format("{} ({})", finding.message, name(finding.cause));
}

std::string headline(const SuppressedFinding& hit) {
  return fmt::format("{} [{}{}{}]", headline(hit.finding), hit.by, hit.reason.empty() ? "" : ": ",
                     hit.reason);
}

std::string place(const Location& location) {
  if (!location.file.empty()) return place(location.file, location.line);
  if (location.inner.empty()) return "(no line)";
  return place(location.inner.front().file, location.inner.front().line);
}

std::string advice(const Finding& finding) {
  if (!finding.fix) return "";
  if (!finding.fix->verified) return finding.fix->text;
  const bool race = finding.kind == Kind::kDataRace || finding.kind == Kind::kVolatileRace;
  const char* fault = finding.kind == Kind::kHang ? "hang" : race ? "race" : "fault";
  return fmt::format("{} (verified: with it, the {} is gone)", finding.fix->text, fault);
}

std::array<std::string, 4> gpu_row(const GpuRun& run, const Report& report) {
  const bool outputs_differ = std::ranges::any_of(
      report.gpus, [&](const GpuRun& other) { return other.output != run.output; });
  const std::string letter(1, static_cast<char>('A' + run.output % 26));
  return {run.gpu, findings_of(run, report), run.exit_code ? std::to_string(*run.exit_code) : "-",
          fmt::format("{}: {}", outputs_differ ? letter : "same",
                      run.last_line.empty() ? "(nothing)" : run.last_line)};
}

std::string listed(const std::vector<std::string>& names) {
  std::string text;
  for (size_t at = 0; at < names.size(); ++at)
    text += (at == 0 ? "" : at + 1 == names.size() ? " and " : ", ") + names[at];
  return text;
}

std::vector<std::string> unlucky_findings(const Report& report) {
  std::map<size_t, std::vector<std::string>> gpus;
  for (const GpuRun& run : report.gpus) {
    for (const size_t index : run.unlucky) gpus[index].push_back(run.gpu);
  }
  std::vector<std::string> lines;
  for (const auto& [index, names] : gpus) {
    const Finding& finding = report.findings.at(index);
    lines.push_back(
        fmt::format("{}{}, on {}", headline(finding),
                    finding.locations.empty() ? "" : " at " + place(finding.locations.front()),
                    names.size() == report.gpus.size() ? "every GPU" : listed(names)));
  }
  return lines;
}

std::string conclusion(const Report& report) {
  const size_t errors = report.count(Severity::kError);
  const size_t warnings = report.count(Severity::kWarning);
  const bool whole = report.unsupported.empty() && report.incomplete.empty();
  std::string text = errors == 0 ? "no errors" : counted(errors, "error", "errors");
  if (warnings > 0) text += ", " + counted(warnings, "warning", "warnings");
  if (!report.suppressed.empty()) text += fmt::format(", {} suppressed", report.suppressed.size());
  text += " in " + counted(report.checked_launches, "launch", "launches");
  if (report.library_operations > 0)
    text += " and " + counted(report.library_operations, "library operation", "library operations");
  const bool many = report.gpu == "all" || report.gpu == "several";
  text += fmt::format(" on {}{}, seed {}", report.gpu, many ? " GPUs" : "", report.seed);

  if (!whole) {
    const bool has_news = report.checked_launches > 0 || errors + warnings > 0;
    text = has_news ? "could not finish the check; until then, " + text : "could not check";
  }
  if (report.unchecked_launches > 0) {
    text +=
        fmt::format("; {} ran unchecked", counted(report.unchecked_launches, "launch", "launches"));
  }
  if (!report.stopped_by.empty()) text += fmt::format("; {} ended the program", report.stopped_by);
  if (report.exit_code.value_or(0) != 0 && report.unsupported.empty() && !many) {
    text += fmt::format("; the program exited with {}", *report.exit_code);
  }
  return text;
}

std::string TextWriter::paint(std::string_view code, std::string_view text) const {
  return colour_ ? fmt::format("\033[{}m{}\033[0m", code, printable(text)) : printable(text);
}

std::string TextWriter::location(const Location& location, const Location* previous) const {
  std::string text = "  " + paint(kBold, place(location));
  if (const std::string& what = location.text.empty() ? location.role : location.text;
      !what.empty()) {
    text += "  " + printable(what);
  }
  text += "\n";
  const bool repeated =
      previous != nullptr && previous->file == location.file && previous->line == location.line;
  if (!repeated) text += quote(location.file, location.line);
  if (repeated && previous->callers == location.callers) return text;
  for (const Frame& caller : location.callers) {
    text += fmt::format("    called from {}\n", paint(kBold, place(caller.file, caller.line))) +
            quote(caller.file, caller.line);
  }
  return text;
}

std::string TextWriter::quote(const std::string& file, std::uint32_t line) const {
  const std::optional<std::string> source = sources_.line(file, line);
  if (!source) return "";
  return fmt::format("{} {}\n", paint(kFaint, fmt::format("{:>5} |", line)),
                     printable(clipped(*source, kLongestQuote)));
}

std::string TextWriter::finding(const Finding& finding) const {
  const std::string_view colour = finding.severity == Severity::kError ? kRed : kMagenta;
  std::string text =
      fmt::format("{} {}\n", paint(colour, fmt::format("{}:", name(finding.severity))),
                  paint(kBold, headline(finding)));
  const Location* previous = nullptr;
  for (const Location& each : finding.locations) {
    text += location(each, std::exchange(previous, &each));
  }
  for (const std::string& sentence : finding.notes) text += "  " + printable(sentence) + "\n";
  if (!finding.test.empty()) text += "  The test is " + printable(finding.test) + ".\n";
  if (finding.seed) text += fmt::format("  To see it again, use --seed {}.\n", *finding.seed);
  if (finding.fix) {
    text += fmt::format("  {} {}\n", paint(kGreen, "fix:"), printable(advice(finding)));
    for (const std::string& line : finding.fix->example) text += "      " + printable(line) + "\n";
  }
  return text + "\n";
}

std::string TextWriter::refusal(const Refusal& refusal) const {
  std::string text =
      fmt::format("{} {}\n", paint(kRed, "cannot check:"), paint(kBold, refusal.reason));
  const Location& where = refusal.location;
  if (!where.file.empty() || !where.inner.empty()) text += location(where, nullptr);
  return text;
}

std::string TextWriter::note(std::string_view text) const {
  return fmt::format("{} {}\n", paint(kCyan, "note:"), printable(text));
}

std::string TextWriter::summary(const Report& report) const {
  std::string text = report.gpus.empty() ? "" : gpu_table(report);
  text += suppression_lines(report);
  for (const std::string& reason : report.incomplete) text += refusal({reason});
  const std::string_view colour = report.verdict() == Verdict::kClean ? kGreen : kRed;
  return text + fmt::format("{} {}\n", paint(colour, "gridlock:"), printable(conclusion(report)));
}

}  // namespace gridlock::report
