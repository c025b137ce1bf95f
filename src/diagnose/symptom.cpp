#include "diagnose/symptom.h"

#include <algorithm>

namespace gridlock::diagnose {
namespace {

using check::Race;
using machine::Fault;
using report::Kind;

Kind kind_of(const Fault& fault) {
  switch (fault.kind) {
    case Fault::Kind::kOutsideOwnMask:
    case Fault::Kind::kLanesMissing:
    case Fault::Kind::kUndefinedShuffle:
      return Kind::kWarpMask;
    case Fault::Kind::kUndefinedRead:
      return Kind::kUninitializedRead;
    case Fault::Kind::kWarpSplit:
    case Fault::Kind::kBarriersDiffer:
    case Fault::Kind::kBarrierSkipped:
      return Kind::kBarrierDivergence;
    case Fault::Kind::kTrap:
      return Kind::kApiError;
    default:
      return Kind::kOutOfBounds;
  }
}

bool follows_from_another(const Fault& fault, const Trial& trial) {
  const std::vector<Fault>& all = trial.outcome.faults.all();
  // The kernel's own check may have caught the result of a race.
  if (fault.kind == Fault::Kind::kTrap) return !trial.races.empty();
  if (fault.kind == Fault::Kind::kUndefinedRead) {
    // The write lost a race, or went astray.
    return std::ranges::any_of(
               trial.races,
               [&](const Race& race) { return race.subject.same_memory(fault.subject); }) ||
           std::ranges::any_of(all, [&](const Fault& other) {
             return kind_of(other) == Kind::kOutOfBounds &&
                    other.subject.same_memory(fault.subject) &&
                    trial.run->site(other.at.site).kind != isa::Site::Kind::kLoad;
           });
  }
  // The address was undefined.
  return kind_of(fault) == Kind::kOutOfBounds && std::ranges::any_of(all, [&](const Fault& other) {
           return other.other && other.other->site == fault.at.site &&
                  (other.kind == Fault::Kind::kUndefinedRead ||
                   other.kind == Fault::Kind::kUndefinedShuffle);
         });
}

}  // namespace

SourceLine line_of(const isa::Site& site, const ptx::Instruction& instruction) {
  Location location = locate(site, instruction);
  if (!location.file.empty()) return {std::move(location.file), location.line};
  if (location.inner.empty()) return {"", instruction.ptx_line};
  return {std::move(location.inner[0].file), location.inner[0].line};
}

std::vector<Symptom> symptoms_of(const Trial& trial) {
  std::vector<Symptom> all;
  const machine::Run& run = *trial.run;
  const auto find_or_add = [&](Kind kind, const machine::Place& at, SourceLine one,
                               SourceLine other) -> Symptom& {
    if (!other.file.empty() && other < one) std::swap(one, other);
    Symptom::Key key{kind, run.grid_of_site(at.site).launch->kernel->name, std::move(one),
                     std::move(other)};
    const auto found = std::ranges::find(all, key, &Symptom::key);
    return found != all.end()
               ? *found
               : all.emplace_back(Symptom{std::move(key), trial.run, trial.schedule});
  };
  for (const Race& race : trial.races) {
    const Kind kind = race.kind == Race::Kind::kVolatile ? Kind::kVolatileRace : Kind::kDataRace;
    Symptom& symptom = find_or_add(kind, race.second, line_of(run.site(race.first.site)),
                                   line_of(run.site(race.second.site)));
    symptom.races.push_back(race);
    symptom.count += race.count;
  }
  for (Symptom& symptom : all) {
    std::ranges::stable_sort(symptom.races, std::greater(), &Race::distance);
  }
  for (const Fault& fault : trial.outcome.faults.all()) {
    if (follows_from_another(fault, trial)) continue;
    SourceLine one = line_of(run.site(fault.at.site)), other;
    if (fault.other && kind_of(fault) == Kind::kBarrierDivergence) {
      const isa::Site& second = run.site(fault.other->site);
      if (second.kind == isa::Site::Kind::kBarrier) other = line_of(second);
    }
    Symptom& symptom = find_or_add(kind_of(fault), fault.at, std::move(one), std::move(other));
    if (!symptom.fault || fault.kind == Fault::Kind::kWarpSplit) symptom.fault = fault;
    symptom.count += fault.count;
  }
  const bool wrong_mask = std::ranges::any_of(
      all, [](const Symptom& symptom) { return symptom.key.kind == Kind::kWarpMask; });
  if (const auto& hang = trial.outcome.hang; hang && !wrong_mask) {
    Symptom& symptom = find_or_add(Kind::kHang, hang->waiters.at(0).first, {}, {});
    symptom.hang = hang;
    symptom.count = 1;
  }
  return all;
}

}  // namespace gridlock::diagnose
