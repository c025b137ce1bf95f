// The race rule, for one thread's access and one cell of the shadow.
//
// Two accesses race when they overlap, one writes, they are not morally strong, and neither happens
// before the other (PTX ISA 8.7). A cell keeps the last write and two other accesses. Dropping one
// may miss a race; it never invents one.
#pragma once

#include <variant>
#include <vector>

#include "check/races/happens_before.h"
#include "check/races/race.h"
#include "check/races/shadow.h"

namespace gridlock::check {

class RaceRules {
 public:
  // One thread's access to one cell.
  struct Visit {
    const HappensBefore::Viewer& viewer;
    const Access& access;
    Record record;
    u32 piece;  // its lane in `access`
    u32 at;     // the cell's first byte, among those of the piece
    u32 size;
  };

  explicit RaceRules(HappensBefore& order) : order_(order) {}
  void begin(const machine::Run& run, const RecordLayout& layout);

  void check(const Cell& cell, const Visit& visit) {
    if (!cell.write.empty()) check_against(cell.write, cell, visit);
    for (const Record other : cell.others) {
      if (!other.empty() && (other.wrote() || visit.record.wrote()))
        check_against(other, cell, visit);
    }
    if (visit.record.strong()) note_strong_access(cell, visit);
  }
  void remember(Cell& cell, Record record, const HappensBefore::Viewer* viewer) const;

  std::vector<Race> races() const;

 private:
  // A strong read that took its value from `write`.
  struct Observation {
    Record write;
    Record read;
  };
  struct Candidate {
    Race race;
    u64 word;
  };

  void check_against(Record earlier, const Cell& cell, const Visit& visit) {
    const bool special = earlier.async() || visit.record.async() || visit.access.site->read_only;
    if (special ||
        !HappensBefore::before_lane(layout_.stamp(earlier), visit.viewer, visit.record.lane())) {
      judge(earlier, cell, visit);
    }
  }
  void judge(Record earlier, const Cell& cell, const Visit& visit);
  std::optional<Race::Kind> conflict(Record earlier, const Visit& visit) const;
  const isa::Site& site_of(Record record) const { return run_->site(layout_.site(record)); }
  bool morally_strong(Record a, Record b) const;
  bool in_each_others_scope(Record a, Record b) const;
  bool writes_same_value(Record earlier, const Visit& visit) const;
  bool was_observed(Record write, const Cell& cell, const Visit& visit);
  void note_strong_access(const Cell& cell, const Visit& visit);
  Race::Distance distance(Record a, Record b) const;
  u64 key_of(Race::Kind kind, Record earlier, Record later) const;
  void report(Race::Kind kind, Record earlier, const Visit& visit);

  HappensBefore& order_;
  const machine::Run* run_ = nullptr;
  RecordLayout layout_;
  FlatMap<Race> races_;
  PagedMap<std::vector<Observation>> observations_;  // by word
  // A volatile race stands only if no thread ever polls its word.
  FlatMap<Candidate> candidates_;
  FlatMap<u32> occurrences_;
  PagedMap<std::monostate> polled_;
};

}  // namespace gridlock::check
