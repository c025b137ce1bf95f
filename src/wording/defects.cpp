#include "wording/defects.h"

#include <fmt/core.h>

#include <algorithm>

#include "wording/narrator.h"

namespace gridlock::wording {

report::Finding DefectDescriber::describe_alone(const Defect& defect) const {
  const Symptom& symptom = defect.symptom;
  const Narrator narrator(symptom, gpu_, files_);
  report::Finding finding = symptom.fault ? describe_fault(narrator, *symptom.fault)
                            : symptom.hang
                                ? describe_hang(narrator, *symptom.hang, defect.diagnosis.cause)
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
      known->second.reach >= static_cast<std::uint8_t>(defect.symptom.reach()))
    return known->second;
  return findings_.insert_or_assign(defect.symptom.key, describe_alone(defect)).first->second;
}

void DefectDescriber::add_consequences(const Defect& defect, report::Finding& finding) {
  for (const Symptom& fault : defect.consequences) {
    const report::Finding& other = remembered(Defect{fault});
    finding.notes.push_back(fmt::format("It also led to this, which the fix removes: {}, at {}.",
                                        other.message, file_and_line(other.locations[0])));
  }
}

report::Finding DefectDescriber::describe(const Defect& defect) {
  report::Finding finding = remembered(defect);
  finding.count = defect.symptom.count;
  add_consequences(defect, finding);
  for (const Defect& other : defect.likewise) {
    finding.count += other.symptom.count;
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

}  // namespace gridlock::wording
