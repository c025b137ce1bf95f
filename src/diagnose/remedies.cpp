// The search for a fix: candidates at single lines, tried by replay.
#include <algorithm>

#include "diagnose/advice.h"
#include "diagnose/diagnosis.h"
#include "diagnose/placement.h"

namespace gridlock::diagnose {
namespace {

using check::Race;
using isa::Site;
using report::Cause;
using Kind = Remedy::Kind;

// How many conditions around an access a barrier may be moved out of.
constexpr unsigned kMaxLevels = 4;

void append(Remedies& remedies, const Remedies& more) {
  remedies.insert(remedies.end(), more.begin(), more.end());
}

Remedies joined(Remedies remedies, const Remedies& more) {
  if (more.empty()) return {};
  append(remedies, more);
  return remedies;
}

bool has(const Remedies& remedies, Kind kind) {
  return std::ranges::count(remedies, kind, &Remedy::kind) != 0;
}

bool signals(const Site& site) { return site.writes_strongly(); }
bool lets_others_go_on(const Site& site) {
  return site.kind == Site::Kind::kBarrier || site.kind == Site::Kind::kWarpSync ||
         (site.kind == Site::Kind::kArrive && site.releases()) ||
         (site.kind == Site::Kind::kFence && !site.initializes_barrier) ||
         (site.releases() && site.writes_strongly());
}
bool is_movable_arrival(const Site& site) {
  return site.kind == Site::Kind::kArrive && site.releases() && !site.facts->result_used &&
         site.instruction->opcode == "mbarrier" &&
         std::ranges::count(site.instruction->modifiers, "expect_tx") == 0;
}
bool is_poll(const Site& site) { return site.strong() && site.facts->polled; }

using Instructions = std::vector<const ptx::Instruction*>;

// The last use before each of the ends, and the last of all.
Instructions last_uses(const Instructions& uses, const Instructions& ends) {
  Instructions last;
  for (std::size_t i = 0; i + 1 < uses.size(); ++i) {
    const auto is_between = [&](const ptx::Instruction* at) {
      return std::less()(uses[i], at) && std::less()(at, uses[i + 1]);
    };
    if (std::ranges::any_of(ends, is_between)) last.push_back(uses[i]);
  }
  last.push_back(uses.back());
  return last;
}

class Search {
 public:
  Search(const Symptom& symptom, Experiments& experiments)
      : symptom_(symptom), experiments_(experiments), goals_{&symptom} {}

  // From now on a fix must also remove every other race of the write.
  void widen_to_races_of_the_write() {
    const Race& race = symptom_.races[0];
    const Site& write = symptom_.site(race.second_wrote ? race.second : race.first);
    for (const Symptom& other : experiments_.known()) {
      if (!other.races.empty() && other.involves(line_of(write))) goals_.push_back(&other);
    }
  }

  Remedies fences(Cause cause) const { return narrowed(fewest(fence_candidates(cause))); }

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
        if (both) append(one, other);
        if (works(one)) return one;
        if (!both && works(other)) return other;
      }
    }
    return {};
  }

  // `if (i >= reach) sums[i] += sums[i - reach];` needs a barrier before its write, which the
  // threads that go round it must meet too.
  Remedies split_in_branch() const {
    const Race& race = symptom_.races[0];
    const Site& write = symptom_.site(race.second_wrote ? race.second : race.first);
    if (symptom_.key.one != symptom_.key.other || race.first_wrote == race.second_wrote) return {};
    Remedies split = at_sites(Kind::kBarrierBefore, like(write));
    for (Remedy& remedy : split) remedy.splits_line = true;
    for (const Remedies& before : {Remedies(), at_sites(Kind::kBarrierBefore, like(write), 1)}) {
      for (const Kind way : isa::Amendments::Change::kAtBranch) {
        Remedies all = before;
        append(all, joined(split, at_sites(way, like(write), 1)));
        if (works(all)) return all;
      }
    }
    return {};
  }

  // One thread signals for others, which must have met before it does.
  Remedies before_signal(Kind kind) const {
    for (unsigned level = 1; level < kMaxLevels; ++level) {
      for (Remedy& remedy : at_sites(kind, signals, level)) {
        remedy.before_signal = true;
        if (works({remedy})) return {remedy};
      }
    }
    return {};
  }

  // A lock or a grid barrier with several faults: all that it could lack, less what isn't needed.
  Remedies repair_of_signals() const {
    Remedies all = fence_candidates(Cause::kMissingFences);
    const Remedies atomics = plain_signals();
    append(all, atomics);
    if (!atomics.empty() && works(all, 1)) return fewest(all);
    std::vector<SourceLine> lines;
    for (const Remedy& signal : at_sites(Kind::kBarrierBefore, signals))
      lines.push_back(signal.line);
    for (const SourceLine& line : lines) {
      add_barrier(
          all, [&](const Site& site) { return signals(site) && line_of(site) == line; }, 1);
    }
    for (Remedy& remedy : all) remedy.before_signal = remedy.kind == Kind::kBarrierBefore;
    add_barrier(all, like(symptom_.site(symptom_.races[0].second)), 0);
    return has(all, Kind::kBarrierBefore) ? fewest(all) : Remedies();
  }

  // Whatever an asynchronous access may lack, but for a barrier alone.
  Remedies async_order() const {
    const Race& race = symptom_.races[0];
    const Site &earlier = symptom_.site(race.first), &later = symptom_.site(race.second);
    if (race.kind == Race::Kind::kNoProductFence)
      return first_that_works({at_sites(Kind::kProductFenceBefore, like(later))});
    Remedies found;
    for (const auto& [one, other] : {std::pair(&earlier, &later), std::pair(&later, &earlier)}) {
      if (found.empty()) found = waits_for(*one, *other);
      if (found.empty()) found = proxy_fences(*one, *other);
    }
    return found;
  }

  // A pipeline that has its mbarriers needs no barrier on top of them.
  Remedies later_arrival() const {
    const Race& race = symptom_.races[0];
    const Site &earlier = symptom_.site(race.first), &later = symptom_.site(race.second);
    return earlier.async == isa::Async::kNone ? arrival_after(earlier, later)
                                              : arrival_after(later, earlier);
  }

 private:
  static SiteTest like(const Site& model) {
    return [&model, line = line_of(model)](const Site& site) {
      return site.kind == model.kind && site.space == model.space && line_of(site) == line;
    };
  }

  Remedies at_sites(Kind kind, const SiteTest& test, unsigned level = 0) const {
    return place_remedies(*symptom_.run, kind, test, level);
  }

  bool works(const Remedies& remedies, unsigned seeds = Experiments::kSeeds) const {
    return !remedies.empty() && std::ranges::all_of(goals_, [&](const Symptom* goal) {
      return experiments_.fixes(*goal, amendments_for(remedies), seeds);
    });
  }

  Remedies first_that_works(std::initializer_list<Remedies> candidates) const {
    for (const Remedies& candidate : candidates) {
      if (works(candidate)) return candidate;
    }
    return {};
  }

  // The wait goes before the other access, or before whatever lets another thread go on to it.
  Remedies waits_for(const Site& pending, const Site& other) const {
    if (pending.async == isa::Async::kNone || pending.async == isa::Async::kBarrier) return {};
    const Kind kind = pending.async == isa::Async::kGroup     ? Kind::kAsyncWaitBefore
                      : pending.async == isa::Async::kProduct ? Kind::kProductWaitBefore
                                                              : Kind::kBulkWaitBefore;
    Remedies before_other = at_sites(kind, like(other));
    if (works(before_other)) return before_other;
    // A wgmma is waited for by whole warps, so outside the condition that picks one lane.
    for (unsigned level = 0; level < 2; ++level) {
      if (Remedies waits = fewest(at_sites(kind, lets_others_go_on, level)); !waits.empty())
        return waits;
    }
    return first_that_works({joined(before_other, at_sites(Kind::kBarrierBefore, like(other)))});
  }

  Remedies proxy_fences(const Site& write, const Site& access) const {
    if (write.async != isa::Async::kNone || write.kind == Site::Kind::kLoad ||
        access.proxy != isa::Proxy::kAsync) {
      return {};
    }
    const Remedies after = at_sites(Kind::kProxyFenceAfter, like(write));
    Remedies found = first_that_works({after, at_sites(Kind::kProxyFenceBefore, like(access))});
    for (unsigned level = 0; found.empty() && level < kMaxLevels; ++level)
      found =
          first_that_works({joined(after, at_sites(Kind::kBarrierBefore, like(access), level))});
    return found;
  }

  // A thread hands a buffer back through an mbarrier, and only then uses it.
  Remedies arrival_after(const Site& use, const Site& other) const {
    if (use.async != isa::Async::kNone || other.async == isa::Async::kNone) return {};
    Remedies after = at_sites(Kind::kArriveAfter, like(use));
    if (after.size() != 1) return {};
    const Instructions uses = after[0].instructions;
    Instructions branches;
    for (const ptx::Instruction& instruction : use.body->instructions) {
      if (instruction.opcode == "bra") branches.push_back(&instruction);
    }
    for (const Remedy& arrival : at_sites(Kind::kHoldArrival, is_movable_arrival)) {
      // In an unrolled loop, each arrival goes after the last use before the next one. But the
      // next use in the code may also be on another path.
      for (const Instructions& ends : {arrival.instructions, branches}) {
        after[0].instructions = last_uses(uses, ends);
        if (works({arrival, after[0]})) return {arrival, after[0]};
      }
    }
    return {};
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

  // Fences for the block alone, where they are enough.
  Remedies narrowed(const Remedies& remedies) const {
    if (symptom_.races[0].distance == Race::Distance::kGrid) return remedies;
    Remedies cheaper = remedies;
    for (Remedy& remedy : cheaper) remedy.for_block = remedy.kind != Kind::kWiderScope;
    return works(cheaper) ? cheaper : remedies;
  }

  Remedies fence_candidates(Cause cause) const {
    Remedies all;
    // A release belongs before the write that signals, and an acquire after the read that waits.
    for (const bool likely : {false, true}) {
      if (cause == Cause::kMissingRelease || cause == Cause::kMissingFences) {
        append(all, at_sites(Kind::kFenceBefore, [&](const Site& site) {
                 return signals(site) && !site.releases() && site.facts->polled != likely;
               }));
      }
      if (cause == Cause::kMissingAcquire || cause == Cause::kMissingFences) {
        append(all, at_sites(Kind::kFenceAfter, [&](const Site& site) {
                 return (site.may_wait() || site.kind == Site::Kind::kWait) && !site.acquires() &&
                        site.facts->polled == likely && (site.facts->polled || !site.is_volatile);
               }));
      }
    }
    if (cause == Cause::kNarrowScope || cause == Cause::kMissingFences) {
      append(all, at_sites(Kind::kWiderScope, [&](const Site& site) {
               return site.strong() && site.scope < symptom_.run->scope_of_all();
             }));
    }
    return all;
  }

  // Plain stores to a word that another thread polls, as in `*lock = 0`: atomic, and released.
  Remedies plain_signals() const {
    std::set<SourceLine> lines;
    for (const Symptom& known : experiments_.known()) {
      for (const Race& race : known.races) {
        const Site *store = &known.site(race.first), *poll = &known.site(race.second);
        if (store->strong()) std::swap(store, poll);
        if (is_poll(*poll) && !store->strong() && store->kind == Site::Kind::kStore)
          lines.insert(line_of(*store));
      }
    }
    const auto is_one = [&](const Site& site) {
      return site.kind == Site::Kind::kStore && !site.strong() && site.async == isa::Async::kNone &&
             lines.contains(line_of(site));
    };
    Remedies all = at_sites(Kind::kFenceBefore, is_one);
    append(all, at_sites(Kind::kAtomicStore, is_one));
    return all;
  }

  // At the innermost place around the sites that all threads reach. It goes first, as the dearest.
  void add_barrier(Remedies& all, const SiteTest& test, unsigned first_level) const {
    for (unsigned level = first_level; level < kMaxLevels; ++level) {
      const Remedies barriers = at_sites(Kind::kBarrierBefore, test, level);
      if (barriers.empty()) return;
      if (!experiments_.is_harmless(symptom_, amendments_for(barriers))) continue;
      all.insert(all.begin(), barriers.begin(), barriers.end());
      return;
    }
  }

  const Symptom& symptom_;
  Experiments& experiments_;
  std::vector<const Symptom*> goals_;
};

}  // namespace

void find_remedies(const Symptom& symptom, Diagnosis& diagnosis, Experiments& experiments) {
  if (diagnosis.cause == Cause::kReadOnlyLoad) return;
  Search search(symptom, experiments);
  const auto take = [&](Remedies remedies, Cause cause) {
    if (remedies.empty()) return false;
    diagnosis = {.cause = cause, .remedies = std::move(remedies)};
    return true;
  };
  const auto around_signals = [&] {
    if (!any_site(*symptom.run, [](const Site& site) { return site.may_wait(); })) return false;
    if (symptom.rules().has_warp_sync &&
        take(search.before_signal(Kind::kWarpSyncBefore), Cause::kMissingWarpSync)) {
      return true;
    }
    if (take(search.before_signal(Kind::kBarrierBefore), Cause::kMissingBarrier)) return true;
    Remedies repair = search.repair_of_signals();
    const Cause cause = has(repair, Kind::kBarrierBefore) ? Cause::kMissingBarrier : Cause::kNoSync;
    return take(std::move(repair), cause);
  };
  const Race& race = symptom.races[0];
  const bool tests_then_writes = symptom.site(race.first).facts->check_then_act &&
                                 symptom.site(race.second).facts->check_then_act;
  // A barrier between the test and the write would only hide half of a lost update.
  if (tests_then_writes) search.widen_to_races_of_the_write();
  switch (diagnosis.cause) {
    case Cause::kMissingWarpSync:
      take(search.before_accesses(Kind::kWarpSyncBefore), diagnosis.cause);
      break;
    case Cause::kMissingBarrier:
      if (take(search.later_arrival(), Cause::kMissingAsyncWait)) break;
      if (!take(search.before_accesses(Kind::kBarrierBefore), diagnosis.cause) &&
          !take(search.split_in_branch(), diagnosis.cause))
        around_signals();
      break;
    case Cause::kMissingAsyncWait:
      if (take(search.later_arrival(), diagnosis.cause)) break;
      // The wait may be there, with no barrier after it.
      if (race.subject.kind == machine::Subject::Kind::kRegister ||
          !take(search.before_accesses(Kind::kBarrierBefore), Cause::kMissingBarrier)) {
        take(search.async_order(), diagnosis.cause);
      }
      break;
    case Cause::kNoSync:
      if (!diagnosis.lost_update || any_site(*symptom.run, is_poll)) around_signals();
      break;
    default:
      take(Search(symptom, experiments).fences(diagnosis.cause), diagnosis.cause);
  }
  if (diagnosis.remedies.empty() && is_in_cluster(race) && !diagnosis.lost_update)
    take(search.before_accesses(Kind::kClusterBarrierBefore), diagnosis.cause);
  const bool unordered = diagnosis.cause == Cause::kMissingWarpSync ||
                         diagnosis.cause == Cause::kMissingBarrier ||
                         diagnosis.cause == Cause::kNoSync;
  if (unordered && tests_then_writes && diagnosis.remedies.empty() && !diagnosis.lost_update &&
      experiments.has_several_writers(symptom)) {
    diagnosis = {.cause = Cause::kNoSync, .lost_update = true};
  }
  if (experiments.ran_out() && diagnosis.remedies.empty())
    diagnosis.status = Diagnosis::Status::kOutOfBudget;
}

}  // namespace gridlock::diagnose
