#include "device/checked_run.h"

namespace gridlock::device {

using machine::Ending;

CheckedRun run_checked(run::Runner& runner, diagnose::Diagnoser& diagnoser,
                       const run::Request& request) {
  const run::Settings& settings = runner.settings();
  std::vector<diagnose::Symptom> symptoms;
  const auto look_at = [&](const run::Trial& trial) {
    if (!trial.clean()) diagnoser.collect(trial, symptoms);
  };

  runner.begin(request);
  run::Trial standing = runner.first_pass(settings.seed);
  if (request.tentative && standing.outcome.ending == Ending::kHung) {
    runner.abandon();
    return {{Ending::kPostponed}};
  }
  look_at(standing);
  // Only a program that races can see the L1, or how full the GPU is.
  if (!standing.races.empty() && runner.can_replay()) {
    standing = runner.attempt(run::Strategy::kFullGpu, settings.seed);
    look_at(standing);
  }
  bool undone = false;
  for (unsigned schedule = 1;
       schedule < settings.schedules && request.checked && runner.can_replay(); ++schedule) {
    run::Trial other = runner.first_pass(settings.seed + schedule);
    look_at(other);
    undone = true;
    if (!runner.can_replay()) standing = std::move(other);
  }
  diagnose::Diagnoser::Result found;
  if (!symptoms.empty()) found = diagnoser.diagnose(symptoms, standing.outcome);
  // After a hang nothing can read memory, and proving it again would take long.
  if ((undone || found.replayed) && runner.can_replay() && standing.outcome.ending != Ending::kHung)
    standing = runner.attempt({standing.schedule});
  return {runner.commit(standing), std::move(found.defects)};
}

}  // namespace gridlock::device
