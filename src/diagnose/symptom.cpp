#include "diagnose/symptom.h"

#include <algorithm>

namespace gridlock::diagnose {
namespace {

using check::Race;
using machine::Fault;
using machine::Place;

// The kinds of a report are fewer than the machine's, and docs/findings.md says what each holds.
report::Kind kind_of(const Fault& fault) {
  switch (fault.kind) {
    case Fault::Kind::kOutOfBounds:
    case Fault::Kind::kMemberOverrun:
    case Fault::Kind::kMisaligned:
    case Fault::Kind::kMisalignedMatrix:
    case Fault::Kind::kBadCopy:
    case Fault::Kind::kFreed:
    case Fault::Kind::kRestricted:
    case Fault::Kind::kUnreachable:
    case Fault::Kind::kBadHandle:
    case Fault::Kind::kOutsideImage:
    case Fault::Kind::kExitedBlock:
    case Fault::Kind::kUnstartedBlock:
    case Fault::Kind::kBadFree:
    case Fault::Kind::kBadCall:
    case Fault::Kind::kStackOverflow:
      return report::Kind::kOutOfBounds;  // any use of an address that is not valid for it
    case Fault::Kind::kOutsideOwnMask:
    case Fault::Kind::kLanesMissing:
    case Fault::Kind::kUndefinedShuffle:
      return report::Kind::kWarpMask;
    case Fault::Kind::kUndefinedRead:
    case Fault::Kind::kUndefinedResult:
      return report::Kind::kUninitializedRead;
    case Fault::Kind::kWarpSplit:
    case Fault::Kind::kBarriersDiffer:
    case Fault::Kind::kBarrierSkipped:
    case Fault::Kind::kArgumentsDiffer:
    case Fault::Kind::kProductsDiffer:
      return report::Kind::kBarrierDivergence;
    case Fault::Kind::kInvalidLaunch:
    case Fault::Kind::kTrap:
    case Fault::Kind::kAssertion:
      break;
  }
  return report::Kind::kApiError;  // each is a launch that fails
}

// A load can use an undefined value only as its address. A store may use it as its data.
bool gave_the_address(const Fault& undefined, const Fault& bad, const machine::Run& run) {
  const bool is_undefined = undefined.kind == Fault::Kind::kUndefinedRead ||
                            undefined.kind == Fault::Kind::kUndefinedShuffle;
  return is_undefined && kind_of(bad) == report::Kind::kOutOfBounds && undefined.other &&
         run.site(bad.at.site).kind == isa::Site::Kind::kLoad &&
         undefined.other->site == bad.at.site && undefined.other->block == bad.at.block &&
         undefined.other->thread == bad.at.thread;
}

// Threads wait at the very instruction with the wrong mask, or where its missing lanes went.
bool holds_up(const Fault& fault, const machine::Hang& hang) {
  return kind_of(fault) == report::Kind::kWarpMask &&
         std::ranges::any_of(hang.waiters, [&](const machine::Hang::Waiters& waiters) {
           return waiters.first.site == fault.at.site ||
                  (fault.other && waiters.first.site == fault.other->site);
         });
}

// Sorts what one trial showed into symptoms.
class Grouping {
 public:
  Grouping(const Trial& trial, const FindSuppressions& suppressions)
      : trial_(trial), run_(*trial.run), suppressions_(suppressions) {}

  void add(const Race& race) {
    const machine::Grid &first = run_.grid_of_block(race.first.block),
                        &second = run_.grid_of_block(race.second.block);
    const bool between_launches = &first != &second;
    std::vector<Location> lines{location(race.second), location(race.first)};
    for (const machine::Launch* const launch : {second.launch, first.launch}) {
      if (between_launches && launch->launched_at) lines.push_back(launch->launched_at());
    }
    Symptom::Key key = key_of(
        race.kind == Race::Kind::kVolatile ? report::Kind::kVolatileRace : report::Kind::kDataRace,
        race.second, line_of(run_.site(race.first.site)), line_of(run_.site(race.second.site)),
        std::move(lines));
    key.between_launches = between_launches;
    Symptom& symptom = with(std::move(key));
    symptom.races.insert(
        std::ranges::upper_bound(symptom.races, race.distance, std::greater(), &Race::distance),
        race);
    symptom.count += race.count;
    symptom.seen_at = std::max(symptom.seen_at, race.seen_at);
  }

  void add(const Fault& fault) {
    const std::optional<Symptom::Key> source =
        first_fault([&](const Fault& other) { return gave_the_address(other, fault, run_); });
    Symptom& symptom = with(key_of(fault));
    // Of the faults on one line, one that stands by itself is enough.
    const bool stands_first = symptom.follows_from && !source;
    if (!symptom.fault || stands_first || fault.kind == Fault::Kind::kWarpSplit) {
      symptom.fault = fault;
      symptom.follows_from = source;
      if (fault.subject.allocation != nullptr)
        symptom.restriction = fault.subject.allocation->restriction;
    }
    symptom.count += fault.count;
    symptom.seen_at = std::max(symptom.seen_at, fault.seen_at);
  }

  void add(const machine::Hang& hang) {
    std::vector<Location> lines;
    lines.reserve(hang.waiters.size());
    for (const machine::Hang::Waiters& waiters : hang.waiters)
      lines.push_back(location(waiters.first));
    Symptom& symptom =
        with(key_of(report::Kind::kHang, hang.waiters.at(0).first, {}, {}, std::move(lines)));
    symptom.hang = hang;
    symptom.count = 1;
    symptom.seen_at = trial_.outcome.work;
    symptom.follows_from = first_fault([&](const Fault& fault) { return holds_up(fault, hang); });
  }

  std::vector<Symptom> take() { return std::move(all_); }

 private:
  // Where the kernel has no line of the user's, a finding gives the line that launched it.
  Location location(const Place& place) const {
    Location own = locate(run_.site(place.site));
    const memory::HostLine& launched_at = run_.grid_of_block(place.block).launch->launched_at;
    if (!own.file.empty() || !launched_at) return own;
    Location launch = launched_at();
    launch.inner = std::move(own.inner);
    return launch;
  }

  Symptom::Key key_of(report::Kind kind, const Place& at, SourceLine one, SourceLine other,
                      std::vector<Location> lines) const {
    if (!other.file.empty() && other < one) std::swap(one, other);
    const std::string& kernel = run_.grid_of_site(at.site).launch->kernel->name;
    Symptom::Key key{kind, kernel, std::move(one), std::move(other)};
    key.suppressions =
        suppressions_({.kind = kind, .kernel = kernel, .locations = std::move(lines)});
    return key;
  }

  Symptom::Key key_of(const Fault& fault) const {
    const report::Kind kind = kind_of(fault);
    std::vector<Location> lines{location(fault.at)};
    SourceLine other;
    if (fault.other) {
      lines.push_back(location(*fault.other));
      const isa::Site& second = run_.site(fault.other->site);
      if (kind == report::Kind::kBarrierDivergence && second.kind == isa::Site::Kind::kBarrier)
        other = line_of(second);
    }
    if (fault.kind == Fault::Kind::kFreed && fault.subject.allocation->last_freed_at())
      lines.push_back(fault.subject.allocation->last_freed_at()());
    return key_of(kind, fault.at, line_of(run_.site(fault.at.site)), std::move(other),
                  std::move(lines));
  }

  std::optional<Symptom::Key> first_fault(const std::function<bool(const Fault&)>& test) const {
    const std::vector<Fault>& faults = trial_.outcome.faults.all();
    const auto found = std::ranges::find_if(faults, test);
    return found == faults.end() ? std::nullopt : std::optional(key_of(*found));
  }

  Symptom& with(Symptom::Key key) {
    const auto found = std::ranges::find(all_, key, &Symptom::key);
    if (found != all_.end()) return *found;
    return all_.emplace_back(Symptom{std::move(key), trial_.run, trial_.schedule});
  }

  const Trial& trial_;
  const machine::Run& run_;
  const FindSuppressions& suppressions_;
  std::vector<Symptom> all_;
};

}  // namespace

SourceLine line_of(const isa::Site& site, const ptx::Instruction& instruction) {
  Location location = locate(site, instruction);
  if (!location.file.empty()) return {std::move(location.file), location.line};
  if (location.inner.empty()) return {"", instruction.ptx_line};
  return {std::move(location.inner[0].file), location.inner[0].line};
}

const Place& Symptom::place() const {
  return fault ? fault->at : hang ? hang->waiters.at(0).first : races.at(0).second;
}

check::Conflict::Access Symptom::access(const Place& place, bool wrote) const {
  using Action = check::Conflict::Access::Action;
  const isa::Site& own = site(place);
  const Action action = own.kind == isa::Site::Kind::kAtomic ? Action::kAtomic
                        : !wrote                             ? Action::kRead
                        : own.kind == isa::Site::Kind::kCall ? Action::kFree
                                                             : Action::kWrite;
  return {.action = action,
          .location = locate(own),
          .thread = check::Conflict::Thread{&run->grid_of_block(place.block), place},
          .async = own.async};
}

check::Conflict Symptom::conflict() const {
  const Race& race = races.at(0);
  return {access(race.first, race.first_wrote), access(race.second, race.second_wrote),
          race.subject};
}

std::vector<Symptom> symptoms_of(const Trial& trial, const FindSuppressions& suppressions) {
  Grouping grouping(trial, suppressions);
  for (const Race& race : trial.races) grouping.add(race);
  for (const Fault& fault : trial.outcome.faults.all()) grouping.add(fault);
  if (trial.outcome.hang) grouping.add(*trial.outcome.hang);
  return grouping.take();
}

}  // namespace gridlock::diagnose
