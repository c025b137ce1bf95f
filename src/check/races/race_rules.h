// The race rule, for one thread's access and one cell of the shadow.
//
// Two accesses race when they overlap, one writes, they are not morally strong, and neither happens
// before the other (PTX ISA 8.7). A cell keeps the last write and two other accesses. Dropping one
// may miss a race; it never invents one. Nor is it kept who read a strong write that has since been
// overwritten, so a race with such a write may be missed too.
#pragma once

#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "base/paged_map.h"
#include "check/races/order/happens_before.h"
#include "check/races/race.h"
#include "check/races/shadow.h"

namespace gridlock::check {

// An atomic on a pair of halves is one for each half.
inline u32 indivisible_bytes(const isa::Site& site) {
  const bool packed = site.type == ptx::Type::kF16x2 || site.type == ptx::Type::kBf16x2;
  return packed ? 2 : site.element_size;
}

class RaceRules {
 public:
  // One thread's access to one cell.
  struct Visit {
    const WarpView& view;
    const Access& access;
    Record record;
    u32 piece;  // its lane in `access`
    u32 at;     // the cell's first byte, among those of the piece
    u32 size;
  };

  explicit RaceRules(HappensBefore& order) : order_(order) {}
  // Few verdicts depend on who has read a strong write, and listing that is costly. If
  // `lacks_readers` is given, none is listed; it is called at such a verdict, which is left open.
  void begin(const machine::Run& run, const RecordLayout& layout,
             std::function<void()> lacks_readers = {});

  void check(const Cell& cell, const Visit& visit) {
    if (!cell.write.empty()) check_against(cell.write, cell, visit);
    for (const Record other : cell.others) {
      if (!other.empty() && (other.wrote() || visit.record.wrote()))
        check_against(other, cell, visit);
    }
    if (visit.record.strong()) note_strong_access(cell, visit);
  }
  void note_strong_access(const Cell& cell, const Visit& visit) {
    if (lists_readers()) list_reader(cell, visit);
  }
  // Puts the access into the cell, which may have to drop another. With no view, which is for an
  // access that was made some time ago, only program order is known.
  void remember(Cell& cell, Record record, const WarpView* view) const;
  // Its last step, where the access stands for neither of the two others.
  void displace_other(Cell& cell, Record kept) const {
    auto& [first, second] = cell.others;
    if (first.strong() != second.strong()) {
      // One of each kind is kept, since a strong access races only with the plain one.
      (first.strong() == kept.strong() ? first : second) = kept;
    } else {
      // Two that are far apart are the likeliest to hold one that a later write is unordered with.
      (distance(kept, first) >= distance(second, first) ? second : first) = kept;
    }
  }
  // Whether a cell that holds `record` loses nothing by dropping `old`: that comes before it, and
  // whatever could still race with `old` would race with `record` too. This is the rule's plain
  // form; LineRecorder has faster twins.
  bool supersedes(Record record, Record old, const WarpView* view) const {
    if (old.empty()) return true;
    const bool conflicts_as_much =
        (record.wrote() || !old.wrote()) && (!record.strong() || old.strong());
    if (!conflicts_as_much || old.async()) return false;  // a copy may outlast what follows it
    const bool is_ordered = view != nullptr
                                ? view->synced_with_lane(layout_.epoch(old), record.lane())
                                : layout_.same_thread(old, record);
    return is_ordered && (!record.strong() || site_of(record).scope <= site_of(old).scope);
  }

  // One thread, about to touch some bytes.
  struct Thread {
    const isa::Site& site;
    const WarpView& view;
    u32 lane;
    const machine::Block* owner;  // of shared memory
    u64 address;
  };
  // What is wrong between its access and a conflicting one by these lanes, where one of the two is
  // asynchronous.
  std::optional<Race::Kind> async_hazard(Record earlier, LaneMask lanes, const Thread& thread);
  // Whether the two sites have been seen to race so often that it is no longer counted.
  bool is_counted_out(Race::Kind kind, Record earlier, Record later) const;
  void report(Race::Kind kind, Record earlier, Record later, const machine::Subject& subject);
  const isa::Site& site_of(Record record) const { return run_->site(layout_.site(record)); }
  isa::Scope scope_of_all() const { return run_->scope_of_all(); }

  // After begin(): sites that have raced are not searched for order again.
  void count_only_first() { counts_only_first_ = true; }
  // Races are stamped with what this then holds.
  void count_work_by(const u64& work) { work_ = &work; }
  std::vector<Race> races() const;
  bool has_certain_race() const { return !races_.empty(); }

 private:
  // A strong read that took its value from `write`.
  struct Observation {
    Record write;
    Record read;
  };
  struct SitePair {
    u64 sites = ~u64{0};
    bool never_race = false;
  };
  static constexpr u32 kSitePairBits = 7;
  // A race between volatile accesses, which stands only if no thread ever polls its word.
  struct Candidate {
    Race race;
    u64 word;
  };

  bool lists_readers() const { return !lacks_readers_; }
  bool knows_readers() const;
  void list_reader(const Cell& cell, const Visit& visit);
  // Whether two strong accesses of these sites are fine, wherever their threads are.
  bool never_race(Record a, Record b) {
    const u64 sites = u64{layout_.site(a)} << 32 | layout_.site(b);
    SitePair& known = site_pairs_[(sites * 0x9E3779B97F4A7C15) >> (64 - kSitePairBits)];
    if (known.sites != sites) known = {sites, never_race(site_of(a), site_of(b))};
    return known.never_race;
  }
  bool never_race(const isa::Site& a, const isa::Site& b) const;
  void check_against(Record earlier, const Cell& cell, const Visit& visit) {
    if (earlier.strong() && visit.record.strong() && never_race(earlier, visit.record)) {
      GRIDLOCK_INVARIANT(morally_strong(earlier, visit.record) && !conflict(earlier, visit));
      return;
    }
    const bool races_even_in_order =
        earlier.async() || visit.record.async() || visit.access.site->read_only;
    if (races_even_in_order ||
        !visit.view.synced_with_lane(layout_.epoch(earlier), visit.record.lane())) {
      judge(earlier, cell, visit);
    }
  }
  void judge(Record earlier, const Cell& cell, const Visit& visit);
  std::optional<Race::Kind> conflict(Record earlier, const Visit& visit) const;
  bool morally_strong(Record a, Record b) const;
  bool in_each_others_scope(Record a, Record b) const;
  bool writes_same_value(Record earlier, const Visit& visit) const;
  static Thread thread_of(const Visit& visit);
  bool precedes(Record earlier, LaneMask lanes, const Thread& thread);
  bool precedes(Record earlier, const Visit& visit) {
    return precedes(earlier, isa::lane_bit(earlier.lane()), thread_of(visit));
  }
  bool are_of_one_fragment(Record earlier, const Visit& visit) const;
  bool was_observed(Record write, const Cell& cell, const Visit& visit);
  bool latest_write_was_observed(const Cell& cell, const Visit& visit);
  bool overwritten_write_may_have_been_observed(Record write, const Cell& cell, const Visit& visit);
  Race::Distance distance(Record a, Record b) const {
    if (((a.bits() ^ b.bits()) & layout_.block_bits()) != 0) return Race::Distance::kGrid;
    return a.warp() != b.warp() ? Race::Distance::kBlock : Race::Distance::kWarp;
  }
  u64 key_of(Race::Kind kind, Record earlier, Record later) const;
  void report(Race::Kind kind, Record earlier, const Visit& visit);
  void count(Race& kept, Race::Kind kind, Record earlier, Record later,
             const machine::Subject& subject);

  HappensBefore& order_;
  const machine::Run* run_ = nullptr;
  const u64* work_ = nullptr;
  RecordLayout layout_;
  bool counts_only_first_ = false;
  std::function<void()> lacks_readers_;
  std::array<SitePair, 1 << kSitePairBits> site_pairs_;
  FlatMap<Race> races_;            // by key_of()
  FlatMap<u32> occurrences_;       // likewise
  FlatMap<Candidate> candidates_;  // by that and the word
  // By word. A word has a list, if only an empty one, once a thread has used a strong read of it.
  PagedMap<std::vector<Observation>> observations_;
  PagedMap<std::monostate> polled_;  // the words that some loop waits on
};

}  // namespace gridlock::check
