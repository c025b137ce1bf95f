// Checks launches in this process, as the device does, and words what it finds.
#pragma once

#include "device/checked_run.h"
#include "wording/defects.h"

namespace gridlock::test {

struct Checked : run::Effects {
  std::vector<report::Finding> findings{};  // the suppressed ones too
};

class LaunchChecker {
 public:
  LaunchChecker(memory::AddressSpace& memory, const run::Settings& settings,
                std::vector<report::Suppression> rules = {})
      : suppressions_(std::move(rules)),
        runner_(memory, settings),
        diagnoser_(
            runner_,
            [this](const report::Finding& one) { return suppressions_.candidates(one, {}); }),
        describer_(*settings.gpu) {}

  Checked run(const run::Request& request) {
    device::CheckedRun result = device::run_checked(runner_, diagnoser_, request);
    Checked checked{std::move(result.effects)};
    for (const diagnose::Defect& defect : result.defects)
      checked.findings.push_back(describer_.describe(defect));
    return checked;
  }

 private:
  report::Suppressions suppressions_;
  run::Runner runner_;
  diagnose::Diagnoser diagnoser_;
  wording::DefectDescriber describer_;
};

}  // namespace gridlock::test
