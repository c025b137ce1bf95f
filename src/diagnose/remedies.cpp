#include <algorithm>
#include <functional>

#include "diagnose/diagnosis.h"

namespace gridlock::diagnose {
namespace {

using check::Race;
using machine::Site;
using report::Cause;
using Kind = Remedy::Kind;
using Remedies = std::vector<Remedy>;
using SiteTest = std::function<bool(const Site&)>;

// How many conditions around an access a barrier may be moved out of.
constexpr unsigned kMaxLevels = 3;

machine::Amendments amendments_for(const Remedies& remedies) {
  machine::Amendments amendments;
  for (const Remedy& remedy : remedies) {
    for (const ptx::Instruction* const at : remedy.instructions) {
      amendments.changes.push_back({remedy.kind, at});
    }
  }
  return amendments;
}

// The branch of the `level`th condition around the instruction; for 0, the instruction itself.
const ptx::Instruction* enclosing_branch(const Site& site, unsigned level) {
  const std::vector<ptx::Instruction>& all = site.body->instructions;
  const std::size_t own = site.instruction - all.data();
  std::size_t at = own;
  for (; level > 0; --level) {
    const auto skips_it = [&](const ptx::Instruction& branch) {
      return branch.opcode == "bra" && !branch.operands.empty() && branch.operands[0].index > own;
    };
    do {
      if (at-- == 0) return nullptr;
    } while (!skips_it(all[at]));
    if (!all[at].guard && at > 0 && all[at - 1].opcode == "bra") --at;
  }
  return &all[at];
}

class Search {
 public:
  Search(const Symptom& symptom, Experiments& experiments)
      : symptom_(symptom), experiments_(experiments) {}

  // One remedy for each line that has such a site.
  Remedies at_sites(Kind kind, const SiteTest& test, unsigned level = 0) const {
    Remedies remedies;
    for (const machine::Grid& grid : symptom_.run->grids()) {
      for (const Site& site : grid.program->sites) {
        const ptx::Instruction* const at = test(site) ? enclosing_branch(site, level) : nullptr;
        if (at == nullptr) continue;
        const SourceLine line = line_of(site, *at);
        auto same = std::ranges::find(remedies, line, &Remedy::line);
        if (same == remedies.end())
          same = remedies.insert(same, {kind, line, locate(site, *at), site.kind});
        if (std::ranges::count(same->instructions, at) == 0) same->instructions.push_back(at);
      }
    }
    return remedies;
  }

  bool works(const Remedies& remedies, unsigned seeds = Experiments::kSeeds) const {
    return !remedies.empty() && experiments_.fixes(symptom_, amendments_for(remedies), seeds);
  }

  // Drops those that aren't needed, the first ones first.
  Remedies fewest(const Remedies& all) const {
    if (!works(all, 1)) return {};
    Remedies kept = all;
    for (std::size_t i = 0; i < kept.size();) {
      Remedies fewer = kept;
      fewer.erase(fewer.begin() + i);
      if (works(fewer, 1)) {
        kept = std::move(fewer);
      } else {
        ++i;
      }
    }
    return works(kept) ? kept : works(all) ? all : Remedies();
  }

  Remedies fences(Cause cause) const {
    Remedies all;
    const auto add = [&](Kind kind, const SiteTest& test) {
      std::ranges::move(at_sites(kind, test), std::back_inserter(all));
    };
    // A release belongs before the write that signals, and an acquire after the read that waits.
    for (const bool likely : {false, true}) {
      if (cause == Cause::kMissingRelease || cause == Cause::kMissingFences) {
        add(Kind::kFenceBefore, [&](const Site& site) {
          return site.writes_strongly() && !site.releases() && site.polled != likely;
        });
      }
      if (cause == Cause::kMissingAcquire || cause == Cause::kMissingFences) {
        add(Kind::kFenceAfter, [&](const Site& site) {
          return site.reads_strongly() && !site.acquires() && site.polled == likely &&
                 (site.polled || !site.is_volatile);
        });
      }
    }
    if (cause == Cause::kNarrowScope || cause == Cause::kMissingFences) {
      add(Kind::kWiderScope,
          [](const Site& site) { return site.strong() && site.scope < machine::Scope::kGpu; });
    }
    return fewest(all);
  }

  // Before the later access, the earlier one, or both; reads first, since a line reads before it
  // writes.
  Remedies before_accesses(Kind kind) const {
    const Race& race = symptom_.races[0];
    const Site *first = &symptom_.site(race.second), *second = &symptom_.site(race.first);
    const bool one_line = line_of(*first) == line_of(*second);
    if (second->kind == Site::Kind::kLoad && first->kind != Site::Kind::kLoad)
      std::swap(first, second);
    for (const bool both : {false, true}) {
      for (unsigned level = 0; level < kMaxLevels; ++level) {
        Remedies one = at_sites(kind, like(*first), level),
                 other = at_sites(kind, like(*second), level);
        for (Remedy& remedy : other)
          remedy.splits_line = one_line && level == 0 && first->kind != second->kind;
        if (both) std::ranges::copy(other, std::back_inserter(one));
        if (works(one)) return one;
        if (!both && works(other)) return other;
      }
    }
    return {};
  }

  // One thread signals for others, which must have met before it does.
  Remedies before_signal(Kind kind) const {
    const auto signals = [](const Site& site) { return site.writes_strongly() && !site.polled; };
    for (unsigned level = 1; level < kMaxLevels; ++level) {
      for (const Remedy& remedy : at_sites(kind, signals, level)) {
        if (works({remedy})) return {remedy};
      }
    }
    return {};
  }

  Remedies async_waits() const {
    const Race& race = symptom_.races[0];
    const SiteTest later = like(symptom_.site(race.second));
    if (race.kind == Race::Kind::kNoProxyFence) {
      Remedies fences = at_sites(Kind::kProxyFenceBefore, later);
      return works(fences) ? fences : Remedies();
    }
    if (Remedies wait = at_sites(Kind::kAsyncWaitBefore, later); works(wait)) return wait;
    Remedies all = at_sites(Kind::kAsyncWaitBefore, [](const Site& site) {
      return site.kind == Site::Kind::kBarrier || site.kind == Site::Kind::kWarpSync;
    });
    if (Remedies waits = fewest(all); !waits.empty()) return waits;
    all = at_sites(Kind::kAsyncWaitBefore, later);
    std::ranges::move(at_sites(Kind::kBarrierBefore, later), std::back_inserter(all));
    return works(all) ? all : Remedies();
  }

 private:
  static SiteTest like(const Site& model) {
    return [&model, line = line_of(model)](const Site& site) {
      return site.kind == model.kind && site.space == model.space && line_of(site) == line;
    };
  }

  const Symptom& symptom_;
  Experiments& experiments_;
};

}  // namespace

void find_remedies(const Symptom& symptom, Diagnosis& diagnosis, Experiments& experiments) {
  if (symptom.races.empty() || diagnosis.cause == Cause::kReadOnlyLoad) return;
  const Search search(symptom, experiments);
  const auto take = [&](Remedies remedies, Cause cause) {
    if (remedies.empty()) return false;
    diagnosis = {.cause = cause, .remedies = std::move(remedies)};
    return true;
  };
  const auto before_signal = [&] {
    return (!symptom.in_opencl() &&
            take(search.before_signal(Kind::kWarpSyncBefore), Cause::kMissingWarpSync)) ||
           take(search.before_signal(Kind::kBarrierBefore), Cause::kMissingBarrier);
  };
  switch (diagnosis.cause) {
    case Cause::kMissingWarpSync:
      take(search.before_accesses(Kind::kWarpSyncBefore), diagnosis.cause);
      break;
    case Cause::kMissingBarrier:
      if (!take(search.before_accesses(Kind::kBarrierBefore), diagnosis.cause)) before_signal();
      break;
    case Cause::kMissingAsyncWait:
      // The wait may be there, with no barrier after it.
      if (!take(search.before_accesses(Kind::kBarrierBefore), Cause::kMissingBarrier)) {
        take(search.async_waits(), diagnosis.cause);
      }
      break;
    case Cause::kNoSync:
      if (!diagnosis.lost_update) before_signal();
      break;
    default:
      take(search.fences(diagnosis.cause), diagnosis.cause);
  }
  diagnosis.out_of_budget |= experiments.ran_out() && diagnosis.remedies.empty();
}

}  // namespace gridlock::diagnose
