// All that is known of one fault in a kernel. It is a finding before it has words.
#pragma once

#include <optional>
#include <vector>

#include "diagnose/diagnosis.h"
#include "diagnose/trace.h"

namespace gridlock::diagnose {

// It refers to its launches, which must outlive it.
struct Defect {
  Symptom symptom;
  Diagnosis diagnosis{};
  std::optional<Trace> trace{};
  std::optional<machine::StaleRead> stale_read{};  // by one of its racing loads
  std::optional<u64> seed{};                       // that shows it, if not the run's own
  std::vector<Symptom> consequences{};             // that its fix removes too
  bool leads_to_error = false;                     // so it is no mere warning
  bool is_unlucky = false;                         // the timed schedule does not show it
  std::vector<Defect> likewise{};                  // other races that are the same fault

  // Two launches ran side by side, and nothing in them could have ordered the accesses.
  bool lacks_stream_order() const {
    return symptom.key.between_launches && symptom.key.kind == report::Kind::kDataRace &&
           diagnosis.cause == report::Cause::kNoSync;
  }
  report::Cause cause() const {
    return lacks_stream_order() ? report::Cause::kStreamOrder : diagnosis.cause;
  }
  const report::Suppression* suppression() const {
    return report::first_covering(symptom.key.suppressions, cause());
  }
  report::Severity severity() const;
  // Only such a defect may stand for what follows from it.
  bool fails_the_check() const {
    return severity() == report::Severity::kError && suppression() == nullptr;
  }
};

}  // namespace gridlock::diagnose
