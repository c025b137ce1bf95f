// The shadow of bulk copies and wgmma in shared memory. They touch thousands of bytes at once, so
// each is remembered by page, with a bit for every chunk, and not in the lines that hold the
// threads' own accesses. Each kind of access is checked against both.
#pragma once

#include "check/races/line_recorder.h"

namespace gridlock::check {

// Of one array, by page: oldest first.
struct BulkEntry {
  Record record;
  u64 chunks;
};
using BulkShadow = std::vector<std::vector<BulkEntry>>;

class BulkRecorder {
 public:
  BulkRecorder(const RecordLayout& layout, HappensBefore& order, RaceRules& rules,
               const LineRecorder& lines)
      : layout_(layout), order_(order), rules_(rules), line_recorder_(lines) {}

  // Without `shortcuts` no verdict is remembered, and no warp is judged as a whole.
  void begin(bool shortcuts);

  // Checks a bulk access, and adds it.
  void record(BulkShadow& shadow, std::span<Line> lines, Arena& arena,
              const machine::BulkAccess& access, Record record);
  // Checks the threads' own access. `record` is that of lane 0.
  void check(const BulkShadow& shadow, const Access& access, const WarpView& view, Record record);

 private:
  // An earlier access that is known to be over for some lanes. That stays true.
  struct Settled {
    u64 earlier;
    u64 asker;
    LaneMask lanes;
  };

  LaneMask& settled_lanes(Record earlier, u64 asker);
  std::optional<Race::Kind> hazard(Record earlier, LaneMask lanes,
                                   const machine::BulkAccess& access, u32 offset);
  void judge(Record earlier, const machine::BulkAccess& access, Record record, u32 offset);
  void check_line(const Line& line, u8 chunks, const machine::BulkAccess& access, Record record,
                  u32 offset);
  void remember(std::vector<BulkEntry>& page, Record record, u64 chunks) const;

  const RecordLayout& layout_;
  HappensBefore& order_;
  RaceRules& rules_;
  const LineRecorder& line_recorder_;
  std::vector<Settled> settled_;  // a cache, by a hash
  bool shortcuts_ = true;
};

}  // namespace gridlock::check
