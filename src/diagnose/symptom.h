// What a trial showed, grouped as findings are: one for all threads and copies of the same lines.
#pragma once

#include <compare>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "check/conflict.h"
#include "report/filters/suppressions.h"
#include "report/language.h"
#include "run/runner.h"

namespace gridlock::diagnose {

using run::Plan;
using run::Runner;
using run::Trial;

// Gives the suppressions that may apply to a finding which has only its kind, kernel and locations.
using FindSuppressions = std::function<report::Candidates(const report::Finding&)>;

struct SourceLine {
  std::string file;
  std::uint32_t line = 0;
  auto operator<=>(const SourceLine&) const = default;
};

// Where a site has no line information, its line in the PTX tells it from others.
SourceLine line_of(const isa::Site& site, const ptx::Instruction& instruction);
inline SourceLine line_of(const isa::Site& site) { return line_of(site, *site.instruction); }

struct Symptom {
  // The same in a replay with amendments, whose sites have other numbers.
  struct Key {
    report::Kind kind;
    std::string kernel{};
    SourceLine one{};
    SourceLine other{};
    bool between_launches = false;  // that ran side by side
    // Pairs of accesses on the same lines stay apart where a suppression tells them apart.
    report::Candidates suppressions{};
    auto operator<=>(const Key&) const = default;
  };

  Key key;
  std::shared_ptr<const machine::Run> run;
  machine::Schedule schedule;  // that shows it
  std::uint64_t count = 0;
  std::uint64_t seen_at = 0;         // the work by which all of the following had happened
  std::vector<check::Race> races{};  // the most distant first
  std::optional<machine::Fault> fault{};
  memory::Allocation::Restriction restriction{};  // on the fault's memory, while the launch ran
  std::optional<machine::Hang> hang{};
  bool ends_checks = false;           // of its array, for the rest of a long launch
  std::optional<Key> follows_from{};  // the trial itself shows it to come of this other symptom

  const machine::Place& place() const;  // of the thread that a finding names first
  const machine::Launch& launch() const { return *run->grid_of_block(place().block).launch; }
  report::LanguageRules rules() const { return report::rules_of(launch().language); }
  // How far apart its racing threads are. A fix for a wider race serves a narrower one too.
  check::Race::Distance reach() const {
    return races.empty() ? check::Race::Distance::kWarp : races[0].distance;
  }
  bool involves(const SourceLine& line) const { return key.one == line || key.other == line; }
  const isa::Site& site(const machine::Place& place) const { return run->site(place.site); }

  check::Conflict::Access access(const machine::Place& place, bool wrote) const;
  check::Conflict conflict() const;  // of its first race
};

std::vector<Symptom> symptoms_of(const Trial& trial, const FindSuppressions& suppressions);

}  // namespace gridlock::diagnose
