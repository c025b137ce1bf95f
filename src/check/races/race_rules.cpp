#include "check/races/race_rules.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/random.h"

namespace gridlock::check {
namespace {

using isa::Scope;
using isa::Site;
using Visit = RaceRules::Visit;

// Proving that two accesses are unordered can take a long search, so a race that has been seen
// this often is no longer counted.
constexpr u32 kMaxOccurrences = 4096;
constexpr std::size_t kMaxObservations = 4096;

// A word of shared memory counts as one in all blocks.
u64 flag_word(const Visit& visit) {
  return (visit.access.allocation->address + visit.access.offset(visit.piece) + visit.at) / 4;
}

u64 exact_cell(const Visit& visit) {
  const machine::Block* const owner = visit.access.owner;
  return flag_word(visit) | (owner != nullptr ? u64{1} << 63 | u64{owner->id} << 24 : 0);
}

// An atomic on a pair of halves is one for each half.
u32 indivisible_bytes(const Site& site) {
  const bool packed = site.type == ptx::Type::kF16x2 || site.type == ptx::Type::kBf16x2;
  return packed ? 2 : site.element_size;
}

// Compilers load a whole float4 for three of its fields. The first cell of a wide access may be
// judged for all, so it always counts.
bool is_padding_of(const Site& load, const Visit& visit) {
  if (load.facts->unused_elements == 0) return false;
  const u64 address =
      visit.access.allocation->address + visit.access.offset(visit.piece) + visit.at;
  const u32 element = address % load.size / load.element_size;
  return element != 0 && visit.size <= load.element_size &&
         (load.facts->unused_elements >> element & 1) != 0;
}

// libcu++ and many others update a byte by loading and swapping the word around it.
bool emulates_narrower(const Site& wide, const Site& narrow) {
  return wide.strong() && narrow.element_size < std::min<u32>(wide.element_size, 4) &&
         (wide.kind == Site::Kind::kLoad || wide.atomic_op == isa::AtomicOp::kCas);
}

// Whether every race that `old` could still be in would also be one for `record`, given that `old`
// happens before it.
bool stands_for(Record record, Record old) {
  return (record.wrote() || !old.wrote()) && (!record.strong() || old.strong()) && !old.async();
}

}  // namespace

void RaceRules::begin(const machine::Run& run, const RecordLayout& layout) {
  run_ = &run;
  layout_ = layout;
  races_.clear();
  observations_.clear();
  candidates_.clear();
  occurrences_.clear();
  polled_.clear();
}

Race::Distance RaceRules::distance(Record a, Record b) const {
  if (layout_.block(a) != layout_.block(b)) return Race::Distance::kGrid;
  return a.warp() != b.warp() ? Race::Distance::kBlock : Race::Distance::kWarp;
}

bool RaceRules::morally_strong(Record a, Record b) const {
  return a.strong() && b.strong() &&
         indivisible_bytes(site_of(a)) == indivisible_bytes(site_of(b)) &&
         in_each_others_scope(a, b);
}

bool RaceRules::in_each_others_scope(Record a, Record b) const {
  const Scope scope = std::min(site_of(a).scope, site_of(b).scope);
  const u32 first = layout_.block(a), second = layout_.block(b);
  return scope >= Scope::kGpu || first == second ||
         (scope == Scope::kCluster &&
          run_->first_of_cluster(first) == run_->first_of_cluster(second));
}

bool RaceRules::writes_same_value(Record earlier, const Visit& visit) const {
  const Access& access = visit.access;
  if (access.op == nullptr || !earlier.wrote() || site_of(earlier).kind != Site::Kind::kStore) {
    return false;
  }
  const machine::LaneBytes own = machine::stored_bytes(access, visit.piece);
  const u32 lane = earlier.lane();
  // A lane of this very store has not reached memory yet.
  if (earlier.in_lane(0) == visit.record.in_lane(0) && lane < visit.piece &&
      isa::has_lane(access.lanes, lane) && access.offsets[lane] == access.offsets[visit.piece]) {
    return std::memcmp(&own[visit.at], &machine::stored_bytes(access, lane)[visit.at],
                       visit.size) == 0;
  }
  return std::memcmp(&own[visit.at], access.data + access.offsets[visit.piece] + visit.at,
                     visit.size) == 0;
}

// What kind of race it is, unless something orders the two.
std::optional<Race::Kind> RaceRules::conflict(Record earlier, const Visit& visit) const {
  const Site &old = site_of(earlier), &own = *visit.access.site;
  if (is_padding_of(old, visit) || is_padding_of(own, visit)) return {};
  const bool any_volatile = old.is_volatile || own.is_volatile;
  if (morally_strong(earlier, visit.record)) {
    if (!any_volatile || old.facts->polled || own.facts->polled ||
        polled_.contains(flag_word(visit)))
      return {};
  } else if (emulates_narrower(old, own) || emulates_narrower(own, old) ||
             (old.facts->seeds_cas && own.strong()) || (own.facts->seeds_cas && old.strong())) {
    return {};
  }
  if (visit.record.wrote() && writes_same_value(earlier, visit)) return {};
  const auto reads_volatile = [](const Site& site) {
    return site.is_volatile && site.kind == Site::Kind::kLoad;
  };
  const bool only_warns =
      (any_volatile && old.strong() && own.strong()) || reads_volatile(old) || reads_volatile(own);
  return only_warns ? Race::Kind::kVolatile : Race::Kind::kData;
}

// A strong write precedes whatever follows a read that observed it, directly or through a chain of
// atomics (PTX ISA 8.9.5).
bool RaceRules::was_observed(Record write, const Cell& cell, const Visit& visit) {
  if (!write.wrote() || !write.strong()) return false;
  const auto precedes = [&](Record read) {
    return order_.before(layout_.stamp(read), visit.viewer, visit.record.lane());
  };
  const std::vector<Observation>* const all = observations_.find(exact_cell(visit));
  if (write == cell.write) {
    return all != nullptr && std::any_of(all->rbegin(), all->rend(), [&](const Observation& seen) {
             return seen.write == write && precedes(seen.read);
           });
  }
  if (site_of(cell.write).returns && precedes(cell.write)) return true;
  if (all == nullptr && !site_of(write).facts->result_used) return false;
  // Who observed an overwritten value is not kept. It counts only where the same instruction's
  // latest write races too, and then it tells how far apart the racing threads can be.
  return layout_.site(write) != layout_.site(cell.write) || !conflict(cell.write, visit) ||
         precedes(cell.write) || was_observed(cell.write, cell, visit);
}

void RaceRules::note_strong_access(const Cell& cell, const Visit& visit) {
  const Site& site = *visit.access.site;
  if (site.facts->polled) polled_[flag_word(visit)];
  // Volatile data would excuse its own race.
  if (!site.reads_strongly() || !site.facts->result_used || !cell.write.strong() ||
      (site.is_volatile && !site.facts->polled)) {
    return;
  }
  if (visit.record.wrote()) {
    // An empty list says that the word was observed. A plain ticket counter needs none.
    if (!site_of(cell.write).facts->result_used) observations_[exact_cell(visit)];
    return;
  }
  std::vector<Observation>& all = observations_[exact_cell(visit)];
  const auto same_thread = [&](const Observation& seen) {
    return seen.write == cell.write && seen.read.thread() == visit.record.thread() &&
           layout_.block(seen.read) == layout_.block(visit.record);
  };
  if (std::any_of(all.end() - std::min<std::size_t>(all.size(), 32), all.end(), same_thread))
    return;
  if (all.size() >= 16 && all.back().write != cell.write) all.clear();
  if (all.size() == kMaxObservations) all.erase(all.begin(), all.begin() + kMaxObservations / 2);
  all.push_back({cell.write, visit.record});
}

u64 RaceRules::key_of(Race::Kind kind, Record earlier, Record later) const {
  return u64{layout_.site(earlier)} << 34 | u64{layout_.site(later)} << 5 |
         static_cast<u32>(kind) << 2 | static_cast<u32>(distance(earlier, later));
}

void RaceRules::judge(Record earlier, const Cell& cell, const Visit& visit) {
  const Site& own = *visit.access.site;
  const Stamp stamp = layout_.stamp(earlier);
  const u32 lane = visit.record.lane();
  if (own.read_only) return report(Race::Kind::kReadOnlyLoad, earlier, visit);
  if (earlier.async() && order_.ended_before(stamp, site_of(earlier).async, visit.viewer, lane)) {
    return;
  }
  const std::optional<Race::Kind> kind = conflict(earlier, visit);
  if (!kind) return;
  const u32* const seen = occurrences_.find(key_of(*kind, earlier, visit.record));
  if (seen != nullptr && *seen >= kMaxOccurrences && !earlier.async()) return;
  if (!order_.before(stamp, visit.viewer, lane)) {
    if (!was_observed(earlier, cell, visit)) report(*kind, earlier, visit);
  } else if (earlier.async()) {
    report(Race::Kind::kInFlight, earlier, visit);
  } else if (own.uses_async_proxy() && own.kind == Site::Kind::kLoad &&
             visit.access.owner != nullptr && stamp.block == visit.viewer.block->id &&
             stamp.clock >= visit.viewer.block->proxy_fence) {
    report(Race::Kind::kNoProxyFence, earlier, visit);
  }
}

void RaceRules::report(Race::Kind kind, Record earlier, const Visit& visit) {
  const Access& access = visit.access;
  const u64 key = key_of(kind, earlier, visit.record);
  ++occurrences_[key];
  const Race race{kind,
                  distance(earlier, visit.record),
                  layout_.place(earlier),
                  layout_.place(visit.record),
                  earlier.wrote(),
                  visit.record.wrote(),
                  machine::Subject::in(*access.allocation, access.offset(visit.piece), access.size),
                  0};
  Race* kept = nullptr;
  if (kind == Race::Kind::kVolatile && earlier.strong() && visit.record.strong() &&
      in_each_others_scope(earlier, visit.record)) {
    Candidate& candidate = candidates_[Random::mix(key) + flag_word(visit)];
    candidate.word = flag_word(visit);
    kept = &candidate.race;
  } else {
    kept = &races_[key];
  }
  if (kept->subject.size == 0) *kept = race;
  ++kept->count;
}

std::vector<Race> RaceRules::races() const {
  std::vector<Race> all;
  for (const auto& [key, race] : races_) all.push_back(race);
  const std::size_t certain = all.size();
  for (const auto& [key, candidate] : candidates_) {
    if (polled_.contains(candidate.word)) continue;
    const Race& race = candidate.race;
    const auto same = std::find_if(all.begin() + certain, all.end(), [&](const Race& other) {
      return other.first.site == race.first.site && other.second.site == race.second.site &&
             other.distance == race.distance;
    });
    if (same == all.end()) {
      all.push_back(race);
    } else {
      same->count += race.count;
    }
  }
  return all;
}

void RaceRules::remember(Cell& cell, Record record, const HappensBefore::Viewer* viewer) const {
  const auto replaceable = [&](Record old) {
    if (old.empty()) return true;
    if (!stands_for(record, old)) return false;
    const bool ordered =
        viewer != nullptr
            ? HappensBefore::before_lane(layout_.stamp(old), *viewer, record.lane())
            : old.thread() == record.thread() && layout_.block(old) == layout_.block(record);
    return ordered && (!record.strong() || site_of(record).scope <= site_of(old).scope);
  };
  auto& [first, second] = cell.others;
  Record kept = record;
  if (record.wrote()) {
    kept = std::exchange(cell.write, record);
    // All others were ordered before a plain write, or have been reported. Only a store of the same
    // value may be neither, and that is usually the same instruction.
    if (!record.strong()) {
      first = second = Record(0);
      if (kept.async() || layout_.site(kept) != layout_.site(record)) return;
    }
    if (replaceable(kept)) return;
  }
  if (replaceable(first)) {
    first = kept;
  } else if (replaceable(second)) {
    second = kept;
  } else if (first.strong() != second.strong()) {
    (first.strong() == kept.strong() ? first : second) = kept;
  } else {
    // Two that are far apart are the likeliest to hold one that a later write is unordered with.
    (distance(kept, first) >= distance(second, first) ? second : first) = kept;
  }
}

}  // namespace gridlock::check
