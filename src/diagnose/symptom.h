// What a trial showed, grouped as findings are: one for all threads and copies of the same lines.
#pragma once

#include <compare>
#include <memory>
#include <string>
#include <vector>

#include "report/finding.h"
#include "report/sources.h"
#include "run/runner.h"

namespace gridlock::diagnose {

using run::Plan;
using run::Runner;
using run::Trial;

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
    auto operator<=>(const Key&) const = default;
  };

  Key key;
  std::shared_ptr<const machine::Run> run;
  machine::Schedule schedule;  // that shows it
  std::uint64_t count = 0;
  std::vector<check::Race> races{};  // the most distant first
  std::optional<machine::Fault> fault{};
  std::optional<machine::Hang> hang{};

  bool in_opencl() const { return run->grids()[0].launch->language == report::Language::kOpenCl; }
  bool involves(const SourceLine& line) const { return key.one == line || key.other == line; }
  const isa::Site& site(const machine::Place& place) const { return run->site(place.site); }
};

// Leaves out what merely follows from another symptom.
std::vector<Symptom> symptoms_of(const Trial& trial);

}  // namespace gridlock::diagnose
