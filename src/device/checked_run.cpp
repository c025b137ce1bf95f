#include "device/checked_run.h"

#include <algorithm>

namespace gridlock::device {
namespace {

using machine::Ending;
using run::Trial;

// Another schedule may take a path that never ends. It gets so many times the first one's work.
constexpr u64 kLongestDetour = 16;
constexpr u64 kLeastDetour = u64{1} << 22;

// By default a launch that synchronizes gets more schedules, for as long as they fit this work.
constexpr unsigned kMostDefaultSchedules = 8;
constexpr u64 kExploringPerLaunch = u64{1} << 18;
constexpr u64 kWorkToStart = u64{1} << 10;  // what even an empty attempt costs

bool may_depend_on_order(const machine::Run& run) {
  return std::ranges::any_of(run.grids(), [](const machine::Grid& grid) {
    return std::ranges::any_of(grid.program->sites, &isa::Site::strong);
  });
}

class Trials {
 public:
  Trials(run::Runner& runner, diagnose::Diagnoser& diagnoser, const run::Request& request,
         const diagnose::Sight& sight)
      : runner_(runner), diagnoser_(diagnoser), request_(request), sightings_(diagnoser, sight) {}

  CheckedRun run() {
    runner_.begin(request_, [this](const Trial& so_far) { return look_out(so_far); });
    run_first_pass();
    if (request_.tentative && standing_.outcome.ending == Ending::kHung) {
      runner_.abandon();
      return {{Ending::kPostponed}};
    }
    look_at(standing_);
    const u64 first_work = standing_.outcome.work;
    const u64 work_limit = kLongestDetour * first_work + kLeastDetour;
    // Only a program that races can see the L1, or how full the GPU is.
    if (!standing_.races.empty() && runner_.can_replay())
      take(runner_.attempt(run::Strategy::kFullGpu, seed(), work_limit), true);
    for (unsigned done = 1; wants_schedule(done, first_work); ++done)
      take(runner_.first_pass(seed() + done, work_limit), false);

    diagnose::Diagnoser::Result found;
    if (!symptoms_.empty()) found = diagnoser_.diagnose(symptoms_, standing_.outcome);
    // After a hang nothing can read memory, and proving it again would take long.
    if ((undone_ || found.replayed) && runner_.can_replay() &&
        standing_.outcome.ending != Ending::kHung) {
      standing_ = runner_.attempt({standing_.schedule});
    }
    CheckedRun result{runner_.commit(standing_), std::move(found.defects)};
    add_undefined_copies(result);
    return result;
  }

 private:
  u64 seed() const { return runner_.settings().seed; }

  bool look_out(const Trial& so_far) {
    sightings_.add(so_far);
    if (!sightings_.is_due(so_far)) return false;
    if (!runner_.can_replay()) sightings_.diagnose(so_far);
    return is_first_pass_ && runner_.can_replay();
  }

  // A long launch is stopped for the diagnosis of what it has shown, since it may never end.
  void run_first_pass() {
    for (;;) {
      standing_ = runner_.first_pass(seed());
      if (standing_.completed()) break;
      sightings_.diagnose(standing_);
    }
    is_first_pass_ = false;
  }

  void look_at(const Trial& trial) {
    if (trial.clean()) return;
    sightings_.add(trial);
    diagnoser_.collect(trial, symptoms_);
  }

  void take(Trial trial, bool should_stand) {
    // It may only be waiting for work that has yet to run.
    const bool is_open = request_.tentative && trial.outcome.hang && !runner_.host_has_run();
    if (is_open) trial.outcome.hang.reset();
    look_at(trial);
    undone_ = !runner_.host_has_run() && (!should_stand || !trial.completed() || is_open);
    if (!undone_) standing_ = std::move(trial);
  }

  bool wants_schedule(unsigned done, u64 work) {
    if (!request_.checked || runner_.host_has_run()) return false;
    if (const unsigned asked = runner_.settings().schedules; asked != 0) return done < asked;
    work += kWorkToStart;
    return done < kMostDefaultSchedules && done * work <= kExploringPerLaunch &&
           standing_.outcome.ending == Ending::kFinished && may_depend_on_order(*standing_.run) &&
           runner_.afford_exploring(work);
  }

  void add_undefined_copies(CheckedRun& result) const {
    for (const machine::UndefinedCopy& copy : standing_.outcome.undefined_copies) {
      // A read that races with its write has a finding already.
      const auto raced = [&](const diagnose::Defect& defect) {
        return defect.fails_the_check() &&
               std::ranges::any_of(defect.symptom.races, [&](const check::Race& race) {
                 return race.subject.same_memory(copy.fault.subject);
               });
      };
      if (std::ranges::any_of(result.defects, raced)) continue;
      Trial alone{.run = standing_.run, .schedule = standing_.schedule};
      alone.outcome.faults.add(copy.fault);
      std::vector<diagnose::Symptom> symptoms;
      diagnoser_.collect(alone, symptoms);
      result.undefined_copies.emplace_back(diagnose::Defect{symptoms.at(0)}, copy);
    }
  }

  run::Runner& runner_;
  diagnose::Diagnoser& diagnoser_;
  const run::Request& request_;
  diagnose::Sightings sightings_;
  std::vector<diagnose::Symptom> symptoms_;
  Trial standing_;
  bool is_first_pass_ = true;
  bool undone_ = false;  // memory is not as the standing trial left it
};

}  // namespace

CheckedRun run_checked(run::Runner& runner, diagnose::Diagnoser& diagnoser,
                       const run::Request& request, const diagnose::Sight& sight) {
  return Trials(runner, diagnoser, request, sight).run();
}

}  // namespace gridlock::device
