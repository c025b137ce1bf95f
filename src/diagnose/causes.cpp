#include <algorithm>

#include "diagnose/diagnosis.h"

namespace gridlock::diagnose {
namespace {

using check::Race;
using isa::Site;
using report::Cause;

// A replay with more warps than this resident at once would need gigabytes.
constexpr std::uint64_t kMostResidentWarps = 1 << 16;

Cause by_hypothesis(const Symptom& symptom, Experiments& experiments, unsigned seeds) {
  const machine::Run& run = *symptom.run;
  const bool narrow = any_site(
      run, [](const Site& site) { return site.strong() && site.scope < isa::Scope::kGpu; });
  const bool reads = any_site(run, [](const Site& site) { return site.reads_strongly(); });
  const bool writes = any_site(run, [](const Site& site) { return site.writes_strongly(); });
  const auto removes = [&](bool wider, bool acquire, bool release) {
    return experiments.removes(symptom, {symptom.schedule, {wider, acquire, release}}, seeds);
  };
  if (narrow && removes(true, false, false)) return Cause::kNarrowScope;
  if (!reads || !writes) return Cause::kNone;
  // If all of them together fail on one seed, none needs a try of its own.
  if (!experiments.removes(symptom, {symptom.schedule, {narrow, true, true}}, 1))
    return Cause::kNone;
  if (removes(false, true, false)) return Cause::kMissingAcquire;
  if (removes(false, false, true)) return Cause::kMissingRelease;
  return removes(narrow, true, true) ? Cause::kMissingFences : Cause::kNone;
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

Diagnosis diagnose_race(const Symptom& symptom, Experiments& experiments, unsigned seeds) {
  const auto any = [&](Race::Kind kind) {
    return std::ranges::count(symptom.races, kind, &Race::kind) != 0;
  };
  if (any(Race::Kind::kReadOnlyLoad)) return {Cause::kReadOnlyLoad};
  if (const Cause cause = by_hypothesis(symptom, experiments, seeds); cause != Cause::kNone)
    return {cause};
  if (any(Race::Kind::kInFlight) || any(Race::Kind::kNoProxyFence))
    return {Cause::kMissingAsyncWait};
  if (loses_an_update(symptom, experiments)) return {.cause = Cause::kNoSync, .lost_update = true};
  switch (symptom.races[0].distance) {
    case Race::Distance::kWarp:
      return {symptom.in_opencl() ? Cause::kMissingBarrier : Cause::kMissingWarpSync};
    case Race::Distance::kBlock:
      return {Cause::kMissingBarrier};
    default:
      return {Cause::kNoSync};
  }
}

Cause cause_of_hang(const Symptom& symptom, const machine::Hang& hang, Experiments& experiments) {
  using Kind = machine::Hang::Waiters::Kind;
  const auto any = [&](Kind kind) {
    return std::ranges::count(hang.waiters, kind, &machine::Hang::Waiters::kind) != 0;
  };
  if (!any(Kind::kSpinning)) return Cause::kBarrierDeadlock;
  Plan plan{symptom.schedule};
  plan.schedule.independent_warps = true;
  if (hang.in_lockstep && experiments.removes(symptom, plan)) return Cause::kLockstepSpin;
  if (hang.blocks_unstarted == 0) return Cause::kNoProgress;
  if (symptom.run->blocks() * std::uint64_t{symptom.run->grids()[0].warps} > kMostResidentWarps) {
    return Cause::kNotResident;
  }
  plan.schedule.all_resident = true;
  return experiments.removes(symptom, plan) ? Cause::kNotResident : Cause::kNoProgress;
}

}  // namespace

Diagnosis find_cause(const Symptom& symptom, Experiments& experiments, unsigned seeds) {
  Diagnosis diagnosis;
  if (symptom.hang) diagnosis.cause = cause_of_hang(symptom, *symptom.hang, experiments);
  if (!symptom.races.empty()) diagnosis = diagnose_race(symptom, experiments, seeds);
  diagnosis.out_of_budget = experiments.ran_out() && !symptom.fault;
  return diagnosis;
}

Diagnosis confirm(const Symptom& symptom, Diagnosis guess, Experiments& experiments) {
  const Cause guessed = guess.cause;
  find_remedies(symptom, guess, experiments);
  if (!guess.remedies.empty() || guess.out_of_budget || symptom.races.empty()) return guess;
  Diagnosis sure = find_cause(symptom, experiments, Experiments::kSeeds);
  if (sure.cause == guessed || sure.out_of_budget) return guess;
  find_remedies(symptom, sure, experiments);
  return sure;
}

std::vector<const Symptom*> consequences_of(const Symptom& race, const Diagnosis& diagnosis,
                                            Experiments& experiments) {
  if (race.key.kind != report::Kind::kDataRace || diagnosis.remedies.empty()) return {};
  std::vector<const Symptom*> faults;
  for (const Symptom& other : experiments.known()) {
    if (other.fault && experiments.fixes(other, amendments_for(diagnosis.remedies)))
      faults.push_back(&other);
  }
  return faults;
}

}  // namespace gridlock::diagnose
