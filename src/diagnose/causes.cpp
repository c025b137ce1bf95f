#include <algorithm>

#include "diagnose/advice.h"
#include "diagnose/diagnosis.h"
#include "diagnose/watches.h"

namespace gridlock::diagnose {
namespace {

using check::Race;
using isa::Site;
using report::Cause;
using Status = Diagnosis::Status;

// A replay with more warps than this resident at once would need gigabytes.
constexpr std::uint64_t kMostResidentWarps = 1 << 16;

Cause by_hypothesis(const Symptom& symptom, Experiments& experiments, unsigned seeds) {
  const machine::Run& run = *symptom.run;
  const bool narrow = any_site(
      run, [&](const Site& site) { return site.strong() && site.scope < run.scope_of_all(); });
  const bool reads = any_site(
      run, [](const Site& site) { return site.may_wait() || site.kind == Site::Kind::kWait; });
  const bool writes = any_site(run, [](const Site& site) { return site.writes_strongly(); });
  const auto removes = [&](isa::Amendments hypothesis, unsigned on_seeds) {
    // Whatever such an atomic acquires, it may as well have come before the store.
    if (hypothesis.reads_acquire && clears_beside_atomics(symptom)) {
      for (const Race& race : symptom.races) {
        for (const machine::Place& place : {race.first, race.second})
          hypothesis.changes.push_back({Remedy::Kind::kNoAcquire, symptom.site(place).instruction});
      }
    }
    return experiments.removes(symptom, {symptom.schedule, hypothesis}, on_seeds);
  };
  if (narrow && removes({.wider_scopes = true}, seeds)) return Cause::kNarrowScope;
  if (!reads || !writes) return Cause::kNone;
  // If all of them together fail on one seed, none needs a try of its own.
  const isa::Amendments all{.wider_scopes = narrow, .reads_acquire = true, .writes_release = true};
  if (!removes(all, 1)) return Cause::kNone;
  if (removes({.reads_acquire = true}, seeds)) return Cause::kMissingAcquire;
  if (removes({.writes_release = true}, seeds)) return Cause::kMissingRelease;
  return removes(all, seeds) ? Cause::kMissingFences : Cause::kNone;
}

bool loses_an_update(const Symptom& symptom, Experiments& experiments) {
  const auto updates = [&](const Race& race) {
    return symptom.site(race.first).facts->read_modify_write &&
           symptom.site(race.second).facts->read_modify_write;
  };
  // Where all threads read a word that one of them then counts down, they share the load.
  const bool may_only_read = symptom.key.one != symptom.key.other && updates(symptom.races[0]) &&
                             symptom.races[0].distance != Race::Distance::kGrid;
  return may_only_read ? experiments.has_several_writers(symptom)
                       : std::ranges::any_of(symptom.races, updates);
}

// A bulk copy or a wgmma in shared memory is ordered by waits, which may be missing on either side.
bool is_in_a_pipeline(const Symptom& symptom) {
  const Race& race = symptom.races[0];
  return race.subject.kind == machine::Subject::Kind::kShared &&
         (symptom.site(race.first).proxy != isa::Proxy::kGeneric ||
          symptom.site(race.second).proxy != isa::Proxy::kGeneric);
}

Diagnosis diagnose_race(const Symptom& symptom, Experiments& experiments, unsigned seeds) {
  const auto any = [&](Race::Kind kind) {
    return std::ranges::count(symptom.races, kind, &Race::kind) != 0;
  };
  if (any(Race::Kind::kReadOnlyLoad)) return {Cause::kReadOnlyLoad};
  if (symptom.races[0].subject.kind == machine::Subject::Kind::kRegister)
    return {Cause::kMissingAsyncWait};
  if (!experiments.can_replay()) return {.status = Status::kNotReplayable};
  if (const Cause cause = by_hypothesis(symptom, experiments, seeds); cause != Cause::kNone)
    return {cause};
  if (any(Race::Kind::kInFlight) || any(Race::Kind::kNoProxyFence) || is_in_a_pipeline(symptom))
    return {Cause::kMissingAsyncWait};
  if (loses_an_update(symptom, experiments)) return {.cause = Cause::kNoSync, .lost_update = true};
  switch (symptom.races[0].distance) {
    case Race::Distance::kWarp:
      return {symptom.rules().has_warp_sync ? Cause::kMissingWarpSync : Cause::kMissingBarrier};
    case Race::Distance::kBlock:
      return {Cause::kMissingBarrier};
    default:
      return {Cause::kNoSync};
  }
}

Diagnosis diagnose_hang(const Symptom& symptom, const machine::Hang& hang,
                        Experiments& experiments) {
  using Kind = machine::Hang::Waiters::Kind;
  if (std::ranges::count(hang.waiters, Kind::kSpinning, &machine::Hang::Waiters::kind) == 0)
    return {Cause::kBarrierDeadlock};
  if ((hang.in_lockstep || hang.blocks_unstarted != 0) && !experiments.can_replay())
    return {.status = Status::kNotReplayable};
  Plan plan{symptom.schedule};
  plan.schedule.independent_warps = true;
  if (hang.in_lockstep && experiments.removes(symptom, plan)) return {Cause::kLockstepSpin};
  if (hang.blocks_unstarted == 0) return {Cause::kNoProgress};
  if (!can_all_be_resident(*symptom.run)) return {Cause::kNotResident};
  plan.schedule.all_resident = true;
  return {experiments.removes(symptom, plan) ? Cause::kNotResident : Cause::kNoProgress};
}

// A wait would end such a race, but the reader would then always get the wrong tile.
bool refills_early(const Symptom& symptom, const Diagnosis& diagnosis, Experiments& experiments) {
  const Race& race = symptom.races[0];
  const auto fills = [&](const machine::Place& place) {
    const Site& site = symptom.site(place);
    return site.kind == Site::Kind::kStore && site.async != isa::Async::kNone;
  };
  RefillWatch watch(race);
  return race.subject.kind == machine::Subject::Kind::kShared &&
         (fills(race.first) || fills(race.second)) &&
         experiments.is_answered_by(watch, {symptom.schedule, amendments_for(diagnosis.remedies)});
}

}  // namespace

bool can_all_be_resident(const machine::Run& run) {
  return run.blocks() * std::uint64_t{run.grids()[0].warps} <= kMostResidentWarps;
}

Diagnosis find_cause(const Symptom& symptom, Experiments& experiments, unsigned seeds) {
  if (symptom.fault) return {};
  Diagnosis diagnosis = symptom.hang ? diagnose_hang(symptom, *symptom.hang, experiments)
                                     : diagnose_race(symptom, experiments, seeds);
  if (experiments.ran_out()) diagnosis.status = Status::kOutOfBudget;
  if (symptom.hang && diagnosis.cause == Cause::kNoProgress)
    diagnosis.stories = find_wait_stories(symptom, *symptom.hang, experiments);
  return diagnosis;
}

Diagnosis confirm(const Symptom& symptom, Diagnosis guess, Experiments& experiments) {
  if (symptom.races.empty() || guess.status == Status::kNotReplayable) return guess;
  const Cause guessed = guess.cause;
  find_remedies(symptom, guess, experiments);
  if (refills_early(symptom, guess, experiments))
    return {.cause = Cause::kMissingAsyncWait, .refills_early = true};
  if (!guess.remedies.empty() || guess.status == Status::kOutOfBudget) return guess;
  Diagnosis sure = find_cause(symptom, experiments, Experiments::kSeeds);
  if (sure.cause == guessed || sure.status == Status::kOutOfBudget) return guess;
  find_remedies(symptom, sure, experiments);
  return sure;
}

}  // namespace gridlock::diagnose
