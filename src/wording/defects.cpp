#include "wording/defects.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "wording/narrator.h"

namespace gridlock::wording {
namespace {

using Lines = std::set<std::pair<std::string, u32>>;

// "on lines 3, 5 and 8", or "at a.cu:3 and b.cuh:5" unless all are in this file.
std::string on_lines(const Lines& lines, const std::string& file) {
  const bool are_here =
      std::ranges::all_of(lines, [&](const auto& at) { return at.first == file; });
  std::string text = !are_here ? "at " : lines.size() == 1 ? "on line " : "on lines ";
  for (std::size_t left = lines.size(); const auto& [own, line] : lines) {
    text += are_here ? std::to_string(line) : file_and_line({.file = own, .line = line});
    text += --left == 0 ? "" : left == 1 ? " and " : ", ";
  }
  return text;
}

}  // namespace

report::Finding DefectDescriber::describe_alone(const Defect& defect) const {
  const Symptom& symptom = defect.symptom;
  const Narrator narrator(symptom, gpu_, files_);
  report::Finding finding =
      symptom.fault  ? describe_fault(narrator, *symptom.fault, defect.diagnosis.remedies)
      : symptom.hang ? describe_hang(narrator, *symptom.hang, defect.diagnosis)
                     : describe_race(narrator, defect);
  if (defect.diagnosis.status == Diagnosis::Status::kOutOfBudget) {
    finding.notes.emplace_back(
        "Diagnosis ran out of its budget of replays, so the cause is a guess.");
  } else if (defect.diagnosis.status == Diagnosis::Status::kNotReplayable) {
    finding.notes.emplace_back(
        "The host may have seen what this launch wrote, so no replay could look for the cause.");
  } else if (defect.diagnosis.status == Diagnosis::Status::kPending && !symptom.fault) {
    finding.notes.emplace_back("The check ended before a replay could look for the cause.");
  }
  finding.severity = defect.severity();
  finding.reach = static_cast<std::uint8_t>(symptom.reach());
  finding.seed = defect.seed;
  return finding;
}

const report::Finding& DefectDescriber::remembered(const Defect& defect) {
  const auto known = findings_.find(defect.symptom.key);
  if (known != findings_.end() &&
      known->second.reach >= static_cast<std::uint8_t>(defect.symptom.reach()) &&
      known->second.severity >= defect.severity())
    return known->second;
  return findings_.insert_or_assign(defect.symptom.key, describe_alone(defect)).first->second;
}

void DefectDescriber::add_consequences(const Defect& defect, report::Finding& finding) {
  const std::string file = finding.locations.at(0).file;
  Lines other_barriers;
  for (const Symptom& consequence : defect.consequences) {
    const auto [entry, is_new] = consequences_.try_emplace(consequence.key);
    if (is_new) entry->second = describe_alone(Defect{consequence});
    const report::Finding& other = entry->second;
    if (other.kind == report::Kind::kBarrierDivergence && other.kind == finding.kind) {
      for (const Location& at : other.locations) other_barriers.emplace(at.file, at.line);
      continue;
    }
    Lines lines;
    for (const Location& at : other.locations | std::views::take(2))
      lines.emplace(at.file, at.line);
    const std::string_view what = other.message;
    finding.notes.push_back(fmt::format("It also led to this, which the fix removes: {}, {}.",
                                        what.substr(0, what.rfind(" in " + other.kernel)),
                                        on_lines(lines, file)));
  }
  other_barriers.erase({file, finding.locations[0].line});
  if (!other_barriers.empty()) {
    finding.notes.push_back(
        fmt::format("It also puts the threads out of step {}, which the fix mends too.",
                    on_lines(other_barriers, file)));
  }
}

report::Finding DefectDescriber::describe(const Defect& defect) {
  report::Finding finding = remembered(defect);
  finding.count = defect.symptom.count;
  finding.is_unlucky = defect.is_unlucky;
  finding.has_stale_read = defect.stale_read.has_value();
  add_consequences(defect, finding);
  for (const Defect& other : defect.likewise) {
    finding.count += other.symptom.count;
    finding.has_stale_read |= other.stale_read.has_value();
    add_consequences(other, finding);
    for (const Location& location : remembered(other).locations) {
      const auto is_here = [&](const Location& known) {
        return known.file == location.file && known.line == location.line;
      };
      if (std::ranges::none_of(finding.locations, is_here))
        finding.locations.emplace_back(location).text.insert(0, "likewise ");
    }
  }
  return finding;
}

std::string left_out_failure(const std::string& kernel, machine::Ending ending) {
  return fmt::format(
      "{}, which --kernel leaves out, {}, and so stopped the GPU; check that kernel too", kernel,
      ending == machine::Ending::kHung ? "hung" : "failed");
}

}  // namespace gridlock::wording
