// The fast twins of RaceRules for one cell. None reports a race: each settles an access that
// plainly has none, or else returns false with the cell unchanged.
#pragma once

#include <algorithm>

#include "base/invariant.h"
#include "check/races/ended_copies.h"

namespace gridlock::check {

// Lets a plain access take the place of those in a cell, where a few bits tell that each of them is
// of the same thread, or comes before a barrier or a whole warp's sync. Then there is no race, and
// no need of the full rule.
class Successor {
 public:
  Successor(const RecordLayout& layout, const RaceRules& rules, const WarpView& view,
            EndedCopies& copies, const Access* access)
      : layout_(layout),
        rules_(rules),
        view_(view),
        copies_(copies),
        access_(access),
        block_(layout.block_bits()),
        barrier_(layout.first_at(view.barrier)),
        warp_sync_(layout.first_at(view.synced)) {}

  bool replace(Record& thin, Record record) const {
    if ((thin.wrote() && !record.wrote()) || !follows(record, thin)) return false;
    GRIDLOCK_INVARIANT(rules_.supersedes(record, thin, &view_));
    thin = record;
    return true;
  }

  bool replace(Cell& cell, Record record) const {
    auto& [first, second] = cell.others;
    if (!follows(record, cell.write) && !follows_copy(record, cell.write)) return false;
    if (record.wrote()) {
      if (!follows(record, first) || !follows(record, second)) return false;
      GRIDLOCK_INVARIANT(remembered(cell, record) == Cell::of(record));
      cell = Cell::of(record);
      return true;
    }
    // A read need not follow other reads, but stands only for those that it does.
    const bool first_is_over = follows(record, first), second_is_over = follows(record, second);
    if ((first.wrote() && !first_is_over) || (second.wrote() && !second_is_over) ||
        view_.lane_syncs != nullptr)
      return false;
    keep(cell, record, record, first_is_over && !first.wrote(), second_is_over && !second.wrote());
    return true;
  }

  // The cells of one lane's access. A plain one may be left in the first few, where the full rule
  // will meet it again. A copy goes into all or none, since it would race with itself.
  template <class AnyCell>
  bool replace_each(AnyCell* cells, u32 count, Record record) const {
    if (are_alike(cells, count)) {
      if (!replace(*cells, record)) return false;
      for (u32 i = 1; i < count; ++i) cells[i] = *cells;
      return true;
    }
    for (u32 i = 0; record.async() && i < count; ++i) {
      if (AnyCell trial = cells[i]; !replace(trial, record)) return false;
    }
    for (u32 i = 0; i < count; ++i) {
      if (!replace(cells[i], record)) return false;
    }
    return true;
  }

  // Like replace() for an atomic on a word, which need not follow others of its kind.
  template <class IsAlike>
  bool add_atomic(Cell& cell, Record record, IsAlike is_alike) const {
    bool is_replaceable[3];
    const Record all[] = {cell.write, cell.others[0], cell.others[1]};
    for (u32 i = 0; i < 3; ++i) {
      const bool is_over = follows(record, all[i]);
      if (all[i].strong() ? !is_alike(all[i]) : !is_over) return false;
      is_replaceable[i] = all[i].empty() || (is_over && all[i].strong());
    }
    if (is_replaceable[0]) {
      GRIDLOCK_INVARIANT(remembered(cell, record) == Cell{record, cell.others});
      cell.write = record;
    } else {
      keep(cell, record, cell.write, is_replaceable[1], is_replaceable[2]);
    }
    return true;
  }

 private:
  bool follows(Record record, Record old) const {
    if (old.empty()) return true;
    const Record differing(record.bits() ^ old.bits());
    if ((differing.bits() & block_) != 0 || old.async()) return false;
    const bool synced = old.bits() < barrier_ || differing.thread() == 0 ||
                        (differing.warp() == 0 && old.bits() < warp_sync_);
    // The bits know nothing of syncs of a part of the warp, and all else that the plain rule does.
    GRIDLOCK_INVARIANT(synced == view_.synced_with_lane(layout_.epoch(old), record.lane()) ||
                       (!synced && view_.lane_syncs != nullptr));
    return synced;
  }

  bool follows_copy(Record record, Record old) const {
    return old.async() && access_ != nullptr &&
           copies_.precede(old, *access_, view_, record.lane());
  }

  // As the end of RaceRules::remember.
  void keep(Cell& cell, Record record, Record kept, bool replaces_first,
            bool replaces_second) const {
    [[maybe_unused]] const Cell before = cell;
    if (record.wrote()) cell.write = record;
    if (replaces_first || replaces_second) {
      cell.others[replaces_first ? 0 : 1] = kept;
    } else {
      rules_.displace_other(cell, kept);
    }
    GRIDLOCK_INVARIANT(remembered(before, record) == cell);
  }

  Cell remembered(Cell cell, Record record) const {
    rules_.remember(cell, record, &view_);
    return cell;
  }

  const RecordLayout& layout_;
  const RaceRules& rules_;
  const WarpView& view_;
  EndedCopies& copies_;
  const Access* access_;  // null if it was made some time ago

  u64 block_;      // the bits of a record that name its block
  u64 barrier_;    // records below this come before the block's last barrier
  u64 warp_sync_;  // likewise, before the warp's last sync
};

}  // namespace gridlock::check
