// Checks a warp's access against the lines of the shadow, and adds it to them: as spans while it
// can, which is one comparison for each line, and else cell by cell. No shortcut reports a race: it
// only settles accesses that plainly have none, and leaves the rest to RaceRules. Invariants hold
// each to the plain rules, WarpView::synced_with_lane and RaceRules::supersedes.
#pragma once

#include "check/races/ended_copies.h"

namespace gridlock::check {

// What the shadow needs of an access. The fields are as in Access; `record` is that of lane 0.
struct Pattern {
  Pattern(const Access& access, Record lane_zero)
      : offsets(access.offsets),
        record(lane_zero),
        lanes(access.lanes),
        follows(access.follows),
        repeats(access.repeats),
        size(access.size) {}

  // The lane, and those after it that make a regular pattern with it in its line.
  Span span_from(u32 lane, u64 base) const {
    const u32 begin = (base + offsets[lane]) % kLineBytes;
    const u32 following = std::countr_one(u64{follows} >> (lane + 1));
    if (following == 0) {
      const u32 count = 1 + std::countr_one(u64{repeats} >> (lane + 1));
      return Span::of(record, isa::lanes_from(lane, count), begin, begin + size,
                      Span::kEachLaneAll);
    }
    const u8 shift = std::countr_zero(size);
    const u32 count = std::min(following + 1, (kLineBytes - begin) >> shift);
    return Span::of(record, isa::lanes_from(lane, count), begin, begin + count * size, shift);
  }

  isa::Plane offsets;
  Record record;
  LaneMask lanes;
  LaneMask follows;
  LaneMask repeats;
  u32 size;
};

class LineRecorder {
 public:
  // Where an access goes, and on whose behalf.
  struct Target {
    Line* shared_lines;  // of an array in shared memory; null for global memory
    u64 base;            // what the offsets count from: an address, or 0 in an array
    Arena& arena;        // for cells
    WarpView view;
    const Access* access;  // null for one that was deferred, and so needs no check
  };

  LineRecorder(const RecordLayout& layout, HappensBefore& order, RaceRules& rules,
               GlobalShadow& global)
      : layout_(layout), order_(order), rules_(rules), global_(global) {}

  // Without shortcuts there are no spans and no thin cells, and every lane of every access goes
  // through RaceRules, cell by cell. That is slow, and is there to test them. Counts then differ,
  // and so may the choice of which two of a word's readers are remembered.
  void begin(bool shortcuts) {
    shortcuts_ = shortcuts;
    atomic_kinds_.clear();
    copies_.clear();
  }

  // An access that is neither strong nor asynchronous, or a cp.async's write of shared memory.
  void record_plain(const Target& target, const Pattern& pattern);
  // The target's access, an atomic that neither releases nor acquires anything. `first` is lane
  // 0's.
  void record_atomics(const Target& target, Record first);
  // A bulk copy's plain access to global memory, of which the lanes are only pieces.
  void record_bulk(const Target& target, const Pattern& pattern, u32 issuer);
  // Drops what is remembered of these chunks of 16 bytes, a bit for each.
  void forget(Line& line, u8 chunks, Arena& arena) const;
  // One lane of any access, by the full rule. Unless it `remembers`, the access is only checked.
  void record_lane(const Target& target, const isa::Plane& offsets, u32 size, u32 piece,
                   Record record, bool remembers = true);

 private:
  static constexpr u8 kUnknown = 0xFF;

  // Gives the lanes that it has left.
  LaneMask replace_words(const Target& target, const Pattern& pattern);
  u8 kind_of_atomic(Record record);
  u8 classify_atomic(Record record);
  Line& line_at(const Target& target, u64 position);
  bool add_span(Line& line, const Span& span, const Target& target);
  bool precedes_thread_by_thread(const Span& old, const Span& span, const WarpView& view) const;
  bool supersedes_thread_by_thread(const Span& span, const Span& old, const WarpView& view) const;
  void use_cells(Line& line, u32 shift, bool thin, Arena& arena) const;
  void record_scattered(const Target& target, const Pattern& pattern);
  void record_in_cells(const Target& target, const Pattern& pattern, Line& line, LaneMask lanes);

  const RecordLayout& layout_;
  HappensBefore& order_;
  RaceRules& rules_;
  GlobalShadow& global_;
  EndedCopies copies_{rules_};
  bool shortcuts_ = true;
  std::vector<u8> atomic_kinds_;  // by site
};

}  // namespace gridlock::check
