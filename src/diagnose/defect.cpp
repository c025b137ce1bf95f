#include "diagnose/defect.h"

namespace gridlock::diagnose {

report::Severity Defect::severity() const {
  using report::Cause;
  bool only_warns = false;
  if (symptom.key.kind == report::Kind::kVolatileRace) {
    // volatile keeps a read from a stale line or a register, and does nothing else.
    only_warns = diagnosis.status == Diagnosis::Status::kTested &&
                 (cause() == Cause::kMissingAcquire || cause() == Cause::kMissingWarpSync);
  } else if (symptom.fault && symptom.key.kind == report::Kind::kBarrierDivergence) {
    only_warns = symptom.fault->kind != machine::Fault::Kind::kWarpSplit &&
                 symptom.fault->kind != machine::Fault::Kind::kProductsDiffer &&
                 !symptom.rules().barriers_must_be_uniform;
  }
  return only_warns && !leads_to_error ? report::Severity::kWarning : report::Severity::kError;
}

}  // namespace gridlock::diagnose
