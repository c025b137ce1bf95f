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

// Of one word's observations: how many are kept, how many are searched for a repeat, and how many
// make it worth dropping them all once the word has been written again.
constexpr std::size_t kMaxObservations = 4096;
constexpr std::size_t kRecentObservations = 32;
constexpr std::size_t kManyObservations = 16;

u64 address_of(const Visit& visit) {
  return visit.access.allocation->address + visit.access.offset(visit.piece) + visit.at;
}

// A word of shared memory that one block polls is a flag in all of them.
u64 flag_word(const Visit& visit) { return address_of(visit) / 4; }

// Here each block's shared memory is its own.
u64 exact_word(const Visit& visit) {
  const machine::Block* const owner = visit.access.owner;
  return flag_word(visit) | (owner != nullptr ? u64{1} << 63 | u64{owner->id} << 24 : 0);
}

// Compilers load a whole float4 for three of its fields. The first element is never padding, since
// LineRecorder may judge a wide access by its first cell alone.
bool is_padding_of(const Site& load, const Visit& visit) {
  if (load.facts->unused_elements == 0) return false;
  const u32 element = address_of(visit) % load.size / load.element_size;
  return element != 0 && visit.size <= load.element_size &&
         (load.facts->unused_elements >> element & 1) != 0;
}

// libcu++ and many others update a byte by loading and swapping the word around it.
bool emulates_narrower(const Site& wide, const Site& narrow) {
  return wide.strong() && narrow.element_size < std::min<u32>(wide.element_size, 4) &&
         (wide.kind == Site::Kind::kLoad || wide.atomic_op == isa::AtomicOp::kCas);
}

// A look at a word that atomics keep, which only decides a branch or is written as an atomic load.
bool peeks_at_atomic(const Site& look, const Site& update) {
  return look.kind == Site::Kind::kLoad && (look.facts->only_decides || look.facts->is_fenced) &&
         update.kind == Site::Kind::kAtomic;
}

// A word that two threads read, change and write back in no order is no flag, though they poll it.
bool loses_update(const Site& a, const Site& b) {
  const auto writes_back = [](const Site& site) {
    return site.kind == Site::Kind::kStore && site.facts->read_modify_write;
  };
  return writes_back(a) && writes_back(b);
}

// For two accesses that are morally strong.
bool are_fine_at_any_word(const Site& a, const Site& b) {
  return !(a.is_volatile || b.is_volatile) || peeks_at_atomic(a, b) || peeks_at_atomic(b, a) ||
         ((a.facts->polled || b.facts->polled) && !loses_update(a, b));
}

}  // namespace

void RaceRules::begin(const machine::Run& run, const RecordLayout& layout,
                      std::function<void()> lacks_readers) {
  run_ = &run;
  lacks_readers_ = std::move(lacks_readers);
  site_pairs_ = {};
  counts_only_first_ = false;
  layout_ = layout;
  races_.clear();
  observations_.clear();
  candidates_.clear();
  occurrences_.clear();
  polled_.clear();
}

bool RaceRules::morally_strong(Record a, Record b) const {
  return a.strong() && b.strong() &&
         indivisible_bytes(site_of(a)) == indivisible_bytes(site_of(b)) &&
         in_each_others_scope(a, b);
}

bool RaceRules::never_race(const Site& a, const Site& b) const {
  return !b.read_only && indivisible_bytes(a) == indivisible_bytes(b) &&
         std::min(a.scope, b.scope) >= run_->scope_of_all() && are_fine_at_any_word(a, b);
}

bool RaceRules::in_each_others_scope(Record a, Record b) const {
  const Scope scope = std::min(site_of(a).scope, site_of(b).scope);
  const u32 first = layout_.block(a), second = layout_.block(b);
  if (scope >= run_->scope_of_all() || first == second) return true;
  const auto device_of = [&](u32 block) { return run_->grid_of_block(block).launch->device; };
  return (scope == Scope::kGpu && device_of(first) == device_of(second)) ||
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
    if (are_fine_at_any_word(old, own)) return {};
    if (loses_update(old, own)) return Race::Kind::kVolatile;
    if (polled_.contains(flag_word(visit))) return {};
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

bool RaceRules::knows_readers() const {
  if (!lists_readers()) lacks_readers_();
  return lists_readers();
}

// A strong write precedes whatever follows a read that observed it, directly or through a chain of
// atomics (PTX ISA 8.9.5). That takes no release and no acquire.
bool RaceRules::was_observed(Record write, const Cell& cell, const Visit& visit) {
  if (!write.wrote() || !write.strong()) return false;
  return write == cell.write ? latest_write_was_observed(cell, visit)
                             : overwritten_write_may_have_been_observed(write, cell, visit);
}

bool RaceRules::latest_write_was_observed(const Cell& cell, const Visit& visit) {
  if (!knows_readers()) return true;
  const std::vector<Observation>* const all = observations_.find(exact_word(visit));
  return all != nullptr && std::any_of(all->rbegin(), all->rend(), [&](const Observation& seen) {
           return seen.write == cell.write && precedes(seen.read, visit);
         });
}

// Who read an overwritten value is not kept, so in doubt the answer is yes.
bool RaceRules::overwritten_write_may_have_been_observed(Record write, const Cell& cell,
                                                         const Visit& visit) {
  const Record latest = cell.write;
  const bool follows_atomic_that_read_it = site_of(latest).returns && precedes(latest, visit);
  if (follows_atomic_that_read_it) return true;

  const bool no_read_of_word_was_used = !site_of(write).facts->result_used && knows_readers() &&
                                        !observations_.contains(exact_word(visit));
  if (no_read_of_word_was_used) return false;

  // Then the two instructions are reported in any case, and the older write can only show that the
  // racing threads may be further apart.
  const bool same_instruction_races_anyway = layout_.site(latest) == layout_.site(write) &&
                                             conflict(latest, visit) && !precedes(latest, visit) &&
                                             !latest_write_was_observed(cell, visit);
  return !same_instruction_races_anyway;
}

void RaceRules::list_reader(const Cell& cell, const Visit& visit) {
  const Site& site = *visit.access.site;
  if (site.facts->polled) polled_[flag_word(visit)];
  // Volatile data would excuse its own race.
  if (!site.reads_strongly() || !site.facts->result_used || !cell.write.strong() ||
      (site.is_volatile && !site.facts->polled)) {
    return;
  }
  if (visit.record.wrote()) {
    // An atomic is not listed, since it becomes the cell's write; only the word is marked as read.
    // A write whose own result is used counts as read anyway, which spares a ticket counter its
    // list.
    if (!site_of(cell.write).facts->result_used) observations_[exact_word(visit)];
    return;
  }
  std::vector<Observation>& all = observations_[exact_word(visit)];
  const auto is_repeat = [&](const Observation& seen) {
    return seen.write == cell.write && layout_.same_thread(seen.read, visit.record);
  };
  const auto recent = all.end() - std::min(all.size(), kRecentObservations);
  if (std::any_of(recent, all.end(), is_repeat)) return;
  if (all.size() >= kManyObservations && all.back().write != cell.write) all.clear();
  if (all.size() == kMaxObservations) all.erase(all.begin(), all.begin() + kMaxObservations / 2);
  if (all.size() == 1) all.reserve(kManyObservations);
  all.push_back({cell.write, visit.record});
}

u64 RaceRules::key_of(Race::Kind kind, Record earlier, Record later) const {
  return u64{layout_.site(earlier)} << 34 | u64{layout_.site(later)} << 5 |
         static_cast<u32>(kind) << 2 | static_cast<u32>(distance(earlier, later));
}

RaceRules::Thread RaceRules::thread_of(const Visit& visit) {
  return {*visit.access.site, visit.view, visit.record.lane(), visit.access.owner,
          address_of(visit)};
}

bool RaceRules::precedes(Record earlier, LaneMask lanes, const Thread& thread) {
  const Site& site = site_of(earlier);
  // No lane goes on from an ldmatrix until all its rows have been read.
  const bool is_of_warp = site.async == Async::kProduct ||
                          (site.matrix != isa::MatrixRows::kNone && site.kind == Site::Kind::kLoad);
  Epoch epoch = layout_.epoch(earlier, is_of_warp ? 0 : lanes);
  epoch.initializes_barrier = site.initializes_barrier;
  return order_.before(epoch, thread.view, thread.lane) ||
         (site.is_plain_load() && thread.owner != nullptr &&
          order_.next_product_ended_before(epoch, thread.view, thread.lane));
}

// ldmatrix and stmatrix are recorded for the lane that gives a row's address. But an element is
// really touched by the lane that holds it.
bool RaceRules::are_of_one_fragment(Record earlier, const Visit& visit) const {
  const auto holder = [byte = address_of(visit) % 16](const Site& site, u32 lane) -> u32 {
    if (site.matrix == isa::MatrixRows::kNone) return lane;
    return site.matrix == isa::MatrixRows::kStraight ? lane % 8 * 4 + byte / 4
                                                     : byte / 2 * 4 + lane % 8 / 2;
  };
  return distance(earlier, visit.record) == Race::Distance::kWarp &&
         holder(site_of(earlier), earlier.lane()) ==
             holder(*visit.access.site, visit.record.lane());
}

std::optional<Race::Kind> RaceRules::async_hazard(Record earlier, LaneMask lanes,
                                                  const Thread& thread) {
  const Site& site = site_of(earlier);
  const Epoch epoch = layout_.epoch(earlier, lanes);
  if (earlier.async() && order_.ended_before(epoch, site, thread.owner, thread.view, thread.lane))
    return {};
  if (!precedes(earlier, lanes, thread)) return Race::Kind::kData;
  if (earlier.async()) return Race::Kind::kInFlight;
  // libcu++ has no fence after reads, or after mbarrier.init.
  if (thread.site.proxy == isa::Proxy::kGeneric || !earlier.wrote() || site.initializes_barrier)
    return {};
  if (order_.is_fenced(epoch, {thread.site.proxy, thread.owner != nullptr, thread.address,
                               thread.view, thread.lane})) {
    return {};
  }
  return Race::Kind::kNoProxyFence;
}

bool RaceRules::is_counted_out(Race::Kind kind, Record earlier, Record later) const {
  const u32* const seen = occurrences_.find(key_of(kind, earlier, later));
  return seen != nullptr && *seen >= Race::kMostCounted;
}

void RaceRules::judge(Record earlier, const Cell& cell, const Visit& visit) {
  if (visit.access.site->read_only) return report(Race::Kind::kReadOnlyLoad, earlier, visit);
  const bool any_async = earlier.async() || visit.record.async();
  std::optional<Race::Kind> hazard;
  if (any_async) {
    if (morally_strong(earlier, visit.record)) return;
    for (const Race::Kind kind :
         {Race::Kind::kInFlight, Race::Kind::kData, Race::Kind::kNoProxyFence}) {
      if (is_counted_out(kind, earlier, visit.record)) return;
    }
    hazard = async_hazard(earlier, isa::lane_bit(earlier.lane()), thread_of(visit));
    if (!hazard) return;
  }
  const std::optional<Race::Kind> kind = conflict(earlier, visit);
  if (!kind) return;
  if (hazard && hazard != Race::Kind::kData) return report(*hazard, earlier, visit);
  if (is_counted_out(*kind, earlier, visit.record)) return;
  if (counts_only_first_ && races_.find(key_of(*kind, earlier, visit.record)) != nullptr) return;
  if (!any_async && (precedes(earlier, visit) || are_of_one_fragment(earlier, visit))) return;
  if (!was_observed(earlier, cell, visit)) report(*kind, earlier, visit);
}

void RaceRules::count(Race& kept, Race::Kind kind, Record earlier, Record later,
                      const machine::Subject& subject) {
  ++occurrences_[key_of(kind, earlier, later)];
  if (kept.subject.size == 0) {
    kept = {kind,
            distance(earlier, later),
            layout_.place(earlier),
            layout_.place(later),
            earlier.wrote(),
            later.wrote(),
            subject,
            0,
            work_ != nullptr ? *work_ : 0};
  }
  ++kept.count;
}

void RaceRules::report(Race::Kind kind, Record earlier, Record later,
                       const machine::Subject& subject) {
  count(races_[key_of(kind, earlier, later)], kind, earlier, later, subject);
}

void RaceRules::report(Race::Kind kind, Record earlier, const Visit& visit) {
  const Access& access = visit.access;
  const auto subject =
      machine::Subject::in(*access.allocation, access.offset(visit.piece), access.size);
  const bool may_be_flag = kind == Race::Kind::kVolatile && earlier.strong() &&
                           visit.record.strong() && in_each_others_scope(earlier, visit.record) &&
                           !loses_update(site_of(earlier), *access.site);
  if (!may_be_flag) return report(kind, earlier, visit.record, subject);
  if (!knows_readers()) return;
  Candidate& candidate =
      candidates_[Random::mix(key_of(kind, earlier, visit.record)) + flag_word(visit)];
  candidate.word = flag_word(visit);
  count(candidate.race, kind, earlier, visit.record, subject);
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

void RaceRules::remember(Cell& cell, Record record, const WarpView* view) const {
  const auto replaceable = [&](Record old) { return supersedes(record, old, view); };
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
  } else {
    displace_other(cell, kept);
  }
}

}  // namespace gridlock::check
