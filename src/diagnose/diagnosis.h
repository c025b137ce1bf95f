// Why a race or a hang happens, and what would fix it, found by experiment.
#pragma once

#include <vector>

#include "diagnose/experiments.h"

namespace gridlock::diagnose {

// One change to one line of source, with every instruction that came from it.
struct Remedy {
  using Kind = machine::Amendments::Change::Kind;

  Kind kind;
  SourceLine line;
  report::Location location;
  machine::Site::Kind site_kind;
  std::vector<const ptx::Instruction*> instructions{};
  bool splits_line = false;  // it stands between a line's read and its write
};

struct Diagnosis {
  report::Cause cause = report::Cause::kNone;
  bool lost_update = false;        // both threads read, change and write the word
  std::vector<Remedy> remedies{};  // together, verified
  bool out_of_budget = false;
};

// The weakest blanket hypothesis that removes the symptom names its cause.
Diagnosis find_cause(const Symptom& symptom, Experiments& experiments);

// Narrows a race's cause to the fewest changes at single lines. That may correct the cause.
void find_remedies(const Symptom& symptom, Diagnosis& diagnosis, Experiments& experiments);

}  // namespace gridlock::diagnose
