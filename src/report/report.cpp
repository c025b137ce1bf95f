#include "report/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "report/names.h"

namespace gridlock::report {
namespace {

bool add_once(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::find(list, item) != list.end()) return false;
  list.push_back(item);
  return true;
}

void absorb(Finding& known, const Finding& again) {
  const std::uint64_t count = known.count + again.count;
  if (supersedes(again, known)) known = again;
  known.count = count;
}

}  // namespace

std::string identity(const Finding& finding) {
  std::set<std::pair<std::string, std::uint32_t>> lines;
  for (const Location& location : finding.locations) {
    if (!location.file.empty()) {
      lines.emplace(location.file, location.line);
    } else if (!location.inner.empty()) {
      lines.emplace(location.inner.front().file, location.inner.front().line);
    }
  }
  std::string text = fmt::format("{} {}", name(finding.kind), finding.kernel);
  for (const auto& [file, line] : lines) text += fmt::format(" {}:{}", file, line);
  // Nothing else tells two faults of the host apart.
  if (lines.empty() && finding.kernel.empty()) text += finding.message;
  return text;
}

bool supersedes(const Finding& later, const Finding& known) {
  return std::pair(later.severity, later.reach) > std::pair(known.severity, known.reach);
}

std::string label(const Finding& finding) {
  if (finding.cause == Cause::kNone) return std::string(name(finding.kind));
  return fmt::format("{} {}", name(finding.kind), name(finding.cause));
}

Finding* Report::like(const Finding& finding) {
  const std::string wanted = identity(finding);
  const auto known = std::ranges::find_if(findings, [&](const Finding& other) {
    return other.kind == finding.kind && other.kernel == finding.kernel &&
           identity(other) == wanted;
  });
  return known == findings.end() ? nullptr : &*known;
}

std::size_t Report::add(const Finding& finding) {
  if (Finding* const known = like(finding)) {
    absorb(*known, finding);
    return known - findings.data();
  }
  findings.push_back(finding);
  return findings.size() - 1;
}

bool Report::add(const SuppressedFinding& hit) {
  for (SuppressedFinding& known : suppressed) {
    if (known.by == hit.by && identity(known.finding) == identity(hit.finding)) {
      absorb(known.finding, hit.finding);
      return false;
    }
  }
  suppressed.push_back(hit);
  return true;
}

bool Report::add(const Refusal& refusal) {
  const bool known = std::ranges::any_of(unsupported, [&](const Refusal& other) {
    return other.reason == refusal.reason && other.location.file == refusal.location.file &&
           other.location.line == refusal.location.line;
  });
  if (!known) unsupported.push_back(refusal);
  return !known;
}

bool Report::add_note(const std::string& note) { return add_once(notes, note); }

void Report::merge(const Report& other) {
  if (gpu.empty()) {
    gpu = other.gpu;
    seed = other.seed;
  } else if (gpu != other.gpu) {
    gpu = "several";
  }
  if (other.exit_code && exit_code.value_or(0) == 0) exit_code = other.exit_code;
  if (stopped_by.empty()) stopped_by = other.stopped_by;
  if (difference.empty()) difference = other.difference;
  checked_launches += other.checked_launches;
  unchecked_launches += other.unchecked_launches;
  library_operations += other.library_operations;

  std::vector<std::size_t> indices;
  for (Finding finding : other.findings) {
    if (other.seed != seed && !finding.seed) finding.seed = other.seed;
    indices.push_back(add(finding));
  }
  for (GpuRun run : other.gpus) {
    for (std::size_t& index : run.findings) index = indices.at(index);
    for (std::size_t& index : run.unlucky) index = indices.at(index);
    gpus.push_back(std::move(run));
  }
  for (const SuppressedFinding& hit : other.suppressed) add(hit);
  for (const Refusal& refusal : other.unsupported) add(refusal);
  for (const std::string& reason : other.incomplete) add_once(incomplete, reason);
  for (const std::string& note : other.notes) add_note(note);
  for (const auto& [file, text] : other.sources.strings()) sources.add(file, text);
  origins.insert(other.origins.begin(), other.origins.end());
  if (program.empty()) program = other.program;

  // A suppression is unused only if no part of the suite used it.
  for (const std::string& place : other.unused_suppressions) add_once(unused_suppressions, place);
  for (const SuppressedFinding& hit : suppressed) std::erase(unused_suppressions, hit.by);
}

std::size_t Report::count(Severity severity) const {
  return std::ranges::count(findings, severity, &Finding::severity);
}

Verdict Report::verdict() const {
  if (!unsupported.empty()) return Verdict::kNotChecked;
  if (count(Severity::kError) > 0) return Verdict::kErrors;
  if (!incomplete.empty()) return Verdict::kNotChecked;
  return exit_code.value_or(0) == 0 ? Verdict::kClean : Verdict::kProgramFailed;
}

}  // namespace gridlock::report
