// Where in a kernel's PTX a change to one line of its source would stand.
#pragma once

#include <functional>
#include <vector>

#include "diagnose/symptom.h"

namespace gridlock::diagnose {

// One change to one line of source, with every instruction that came from it.
struct Remedy {
  using Kind = isa::Amendments::Change::Kind;

  Kind kind;
  SourceLine line;
  Location location;
  isa::Site::Kind site_kind;
  std::vector<const ptx::Instruction*> instructions{};
  bool splits_line = false;    // it stands between a line's read and its write
  bool before_signal = false;  // a barrier that the first of the two threads passes
  bool for_block = false;      // a fence of that scope

  bool is_for_skippers() const {
    return kind == Kind::kBarrierIfTaken || kind == Kind::kBarrierUnlessTaken;
  }
  // It is the same change to the source, though perhaps found for another race.
  bool edits_like(const Remedy& other) const {
    return kind == other.kind && line == other.line && splits_line == other.splits_line &&
           for_block == other.for_block;
  }
};
using Remedies = std::vector<Remedy>;
using SiteTest = std::function<bool(const isa::Site&)>;

bool any_site(const machine::Run& run, const SiteTest& test);

// One remedy for each line that has such a site; or, for a `level` above 0, for the line of the
// `level`th condition or loop around it.
Remedies place_remedies(const machine::Run& run, Remedy::Kind kind, const SiteTest& test,
                        unsigned level);

isa::Amendments amendments_for(const Remedies& remedies);

}  // namespace gridlock::diagnose
