#include "diagnose/barrier_remedies.h"

#include <algorithm>

namespace gridlock::diagnose {
namespace {

using isa::Site;
using Kind = Remedy::Kind;

SiteTest barrier_on(SourceLine line) {
  return [line = std::move(line)](const Site& site) {
    return site.kind == Site::Kind::kBarrier && line_of(site) == line;
  };
}

// At the `level`th branch around the barrier, one barrier for each that the branch holds.
Remedies barriers_at_branch(const machine::Run& run, const Site& barrier, Kind kind,
                            unsigned level) {
  const Remedies own = place_remedies(run, kind, barrier_on(line_of(barrier)), level);
  const auto is_barrier = [](const Site& site) { return site.kind == Site::Kind::kBarrier; };
  Remedies all;
  for (const Remedy& line : own.empty() ? own : place_remedies(run, kind, is_barrier, 0)) {
    for (const Remedy& remedy : place_remedies(run, kind, barrier_on(line.line), level)) {
      if (std::ranges::count(own, remedy.line, &Remedy::line) != 0) all.push_back(remedy);
    }
  }
  return all;
}

std::vector<Remedies> candidates_for(const Symptom& symptom, const machine::Fault& fault,
                                     const Site& barrier) {
  const machine::Run& run = *symptom.run;
  std::vector<Remedies> all;
  const bool skips_whole_warps = fault.kind != machine::Fault::Kind::kWarpSplit &&
                                 (fault.missing == 0 || fault.missing == isa::kAllLanes);
  if (symptom.rules().has_warp_sync && skips_whole_warps)
    all.push_back(place_remedies(run, Kind::kWarpSyncInstead, barrier_on(line_of(barrier)), 0));
  // Which way of a branch goes round the barrier is found by trial.
  constexpr auto& kWays = isa::Amendments::Change::kAtBranch;
  for (const unsigned level : {1, 2}) {
    for (const Kind way : kWays) all.push_back(barriers_at_branch(run, barrier, way, level));
  }
  for (const Kind outer : kWays) {
    for (const Kind inner : kWays) {
      Remedies& both = all.emplace_back(barriers_at_branch(run, barrier, outer, 2));
      if (!both.empty())
        std::ranges::copy(barriers_at_branch(run, barrier, inner, 1), std::back_inserter(both));
    }
  }
  std::erase_if(all, [](const Remedies& remedies) { return remedies.empty(); });
  return all;
}

}  // namespace

std::optional<BarrierFix> find_barrier_fix(const Symptom& symptom, Experiments& experiments) {
  const machine::Fault& fault = symptom.fault.value();
  std::optional<BarrierFix> best;
  for (const bool is_for_other : {false, true}) {
    if (is_for_other && !fault.other) break;
    const Site& barrier = symptom.site(is_for_other ? *fault.other : fault.at);
    if (barrier.kind != Site::Kind::kBarrier || barrier.group_copy) continue;
    for (Remedies& remedies : candidates_for(symptom, fault, barrier)) {
      const isa::Amendments amendments = amendments_for(remedies);
      if (!experiments.fixes(symptom, amendments)) continue;
      BarrierFix fix{std::move(remedies), is_for_other, {}};
      for (const Symptom& other : experiments.known()) {
        if (other.key != symptom.key && experiments.fixes(other, amendments))
          fix.removes.insert(other.key);
      }
      // While warps still race, nothing shows that they can do without the barrier.
      const auto races_on = [&](const Symptom& other) {
        return other.reach() == check::Race::Distance::kBlock && !fix.removes.contains(other.key);
      };
      if (fix.remedies[0].kind == Kind::kWarpSyncInstead &&
          std::ranges::any_of(experiments.known(), races_on))
        continue;
      if (fix.removes.size() + 1 == experiments.known().size()) return fix;
      if (!best || fix.removes.size() > best->removes.size()) best = std::move(fix);
    }
  }
  return best;
}

}  // namespace gridlock::diagnose
