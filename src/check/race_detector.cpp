#include "check/race_detector.h"

#include <algorithm>
#include <utility>

namespace gridlock::check {
namespace {

using machine::first_lane;
using machine::lane_bit;
using machine::lanes_of;
using machine::Site;

constexpr std::size_t kMaxDeferred = 4096;

// Of lanes that read the same bytes, the first and the last stand for all.
LaneMask without_repeats(LaneMask lanes, LaneMask repeats) {
  return lanes & ~(repeats & repeats >> 1);
}

u32 cell_shift_for(u32 begin, u32 end) { return std::countr_zero(begin | end | 4); }

}  // namespace

void RaceDetector::begin(const machine::Run& run, bool isolated, Speculation& speculation) {
  layout_ = RecordLayout(run);
  order_.begin(run, isolated, layout_.last_clock());
  rules_.begin(run, layout_);
  speculation_ = &speculation;
  global_.clear();
}

void RaceDetector::on_block_start(const machine::Block& block) {
  order_.start_block(block);
  while (blocks_.size() <= block.slot) blocks_.push_back(std::make_unique<BlockShadow>());
  BlockShadow& shadow = *blocks_[block.slot];
  shadow.arena.clear();
  shadow.arrays.resize(block.shared.size());
  for (SharedShadow& array : shadow.arrays) {
    // One block's barrier says nothing of the cluster's others.
    array.always_recorded = block.grid->cluster_blocks > 1;
    array.use = array.always_recorded ? 0 : SharedShadow::kUntouched;
    array.has_lines = false;
    array.deferred.clear();
  }
}

void RaceDetector::on_barrier(const machine::Block& block, const machine::Barrier& barrier,
                              bool whole) {
  if (!whole) return;
  u32 spaces = ~0U;
  for (const machine::Barrier::Arrival& arrival : barrier.arrivals) spaces &= arrival.spaces;
  order_.whole_barrier(block, spaces);
  if ((spaces & machine::Barrier::kLocalMemory) == 0) return;
  for (SharedShadow& array : blocks_[block.slot]->arrays) {
    if (!array.always_recorded) array.use = SharedShadow::kUntouched;
    array.deferred.clear();
  }
}

Record RaceDetector::record_of(const Access& access) const {
  const machine::Warp& warp = *access.warp;
  const u64 flags = (access.site->kind != Site::Kind::kLoad ? Record::kWrote : 0) |
                    (access.site->strong() ? Record::kStrong : 0) |
                    (access.site->async != Async::kNone ? Record::kAsync : 0);
  return layout_.pack(warp.block->id, warp.index, access.site_id,
                      order_.viewer(warp, false).block->clock, flags);
}

void RaceDetector::on_access(const Access& access) {
  const Site& site = *access.site;
  if (access.owner != nullptr) {
    SharedShadow& array = blocks_[access.owner->slot]->arrays[access.allocation->id];
    const bool is_plain_load =
        site.kind == Site::Kind::kLoad && !site.strong() && site.async == Async::kNone;
    const bool may_wait = is_plain_load || (site.kind == Site::Kind::kAtomic && !site.result_used &&
                                            !order_.may_synchronize(access));
    const u32 use = may_wait ? harmless_use(access, machine::Scope::kBlock) : 0;
    if (use != 0 && (array.use == use || array.use == SharedShadow::kUntouched) &&
        array.deferred.size() < kMaxDeferred) {
      array.use = use;
      array.deferred.emplace_back(access, record_of(access));
      return;
    }
    return record_shared(array, access);
  }
  if (speculation_->needs_record(access)) {
    // Lines follow addresses, so that no aligned access lies across two.
    const u64 base = access.base + access.allocation->address % kLineBytes;
    record({nullptr, access.allocation->id, base, global_.arena(),
            order_.viewer(*access.warp, false), &access},
           access);
  } else if (site.kind == Site::Kind::kAtomic && order_.may_synchronize(access)) {
    for (const u32 lane : lanes_of(access.lanes)) {
      if (site.returns) order_.read_strongly(access, lane);
      if (machine::has_lane(access.writes, lane)) order_.write_strongly(access, lane);
    }
  }
}

void RaceDetector::record_shared(SharedShadow& array, const Access& access) {
  if (!std::exchange(array.has_lines, true)) {
    array.lines.assign(access.allocation->size / kLineBytes + 1, Line{});
  }
  Target target{array.lines.data(), 0, 0, blocks_[access.owner->slot]->arena, {}, nullptr};
  for (const Pattern& pattern : array.deferred) {
    target.viewer = order_.viewer(access.owner->warps[pattern.record.warp()], true);
    if (!pattern.record.strong()) {
      record_plain(target, pattern);
      continue;
    }
    for (const u32 lane : lanes_of(pattern.lanes)) {
      record_lane(target, pattern.offsets, pattern.size, lane, pattern.record.in_lane(lane));
    }
  }
  array.deferred.clear();
  array.use = 0;
  array.always_recorded |= access.site->async != Async::kNone;  // a barrier doesn't end a copy
  target.viewer = order_.viewer(*access.warp, true);
  target.access = &access;
  record(target, access);
}

void RaceDetector::record(const Target& target, const Access& access) {
  const Site& site = *access.site;
  const Record first = record_of(access);
  if (!first.strong() && !first.async()) return record_plain(target, {access, first});
  if (site.kind == Site::Kind::kArrive || site.kind == Site::Kind::kWait) {
    // An mbarrier's operations race only with its initialisation, and with other plain writes.
    const u32 lane = machine::last_lane(access.lanes);
    return record_lane(target, access.offsets, access.size, lane, first.as_read().in_lane(lane),
                       false);
  }
  const bool synchronizes = site.strong() && order_.may_synchronize(access);
  for (const u32 lane : lanes_of(access.lanes)) {
    const bool writes = machine::has_lane(access.writes, lane);
    if (synchronizes && site.reads_strongly()) order_.read_strongly(access, lane);
    // The clock moves on with each lane's release.
    Record own = synchronizes ? record_of(access) : first;
    own = own.in_lane(access.issuer == Access::kOwnLanes ? lane : access.issuer);
    record_lane(target, access.offsets, access.size, lane, writes ? own : own.as_read());
    if (synchronizes && writes) order_.write_strongly(access, lane);
  }
}

Line& RaceDetector::line_at(const Target& target, u64 position) {
  return target.shared_lines != nullptr ? target.shared_lines[position / kLineBytes]
                                        : global_.line(target.allocation, position);
}

void RaceDetector::record_plain(const Target& target, const Pattern& pattern) {
  const u32 size = pattern.size;
  for (LaneMask rest = pattern.lanes; rest != 0;) {
    const u32 lane = first_lane(rest);
    const u64 position = target.base + pattern.offsets[lane];
    const u32 begin = position % kLineBytes;
    const u32 following = std::countr_one(u64{pattern.follows} >> (lane + 1));
    Span span{pattern.record, 0, static_cast<u8>(begin), static_cast<u8>(begin + size),
              Span::kEachLaneAll};
    u32 count = 1 + std::countr_one(u64{pattern.repeats} >> (lane + 1));
    const bool collides = count > 1 && pattern.record.wrote();
    if (following != 0) {
      span.shift = std::countr_zero(size);
      count = std::min(following + 1, (kLineBytes - begin) >> span.shift);
      span.end = begin + count * size;
    }
    span.lanes = machine::lanes_from(lane, count);
    rest &= ~span.lanes;
    Line& line = line_at(target, position);
    if (!collides && !line.has_cells() && add_span(line, span, target)) continue;
    const LaneMask repeats =
        pattern.record.wrote() ? 0 : pattern.repeats & span.lanes & ~lane_bit(lane);
    for (const u32 one : lanes_of(without_repeats(span.lanes, repeats))) {
      record_lane(target, pattern.offsets, size, one, pattern.record.in_lane(one));
    }
  }
}

// False, with the line unchanged, unless the span plainly races with nothing and there is room.
bool RaceDetector::add_span(Line& line, const Span& span, const Target& target) {
  if (line.spans[0].lanes == 0) {
    line.spans[0] = span;
    return true;
  }
  const HappensBefore::Viewer& viewer = target.viewer;
  const bool read_only = target.access != nullptr && target.access->site->read_only;
  std::array<Span, std::tuple_size_v<decltype(line.spans)> + 1> kept{};
  u32 count = 0, other_readers = 0;
  for (const Span& old : line.spans) {
    if (old.lanes == 0) break;
    const u32 from = std::max(old.begin, span.begin), to = std::min(old.end, span.end);
    const Stamp stamp = layout_.stamp(old.record, old.lanes);
    if (from >= to) {
      kept[count++] = old;
      continue;
    }
    const LaneMask lanes = old.lanes_over(from, to);
    const bool same_threads = stamp.block == viewer.block->id && stamp.warp == viewer.warp &&
                              lanes == span.lanes_over(from, to) &&
                              (std::has_single_bit(lanes) ||
                               (old.shift == span.shift && old.shift != Span::kEachLaneAll));
    const bool conflicts = old.record.wrote() || span.record.wrote();
    const bool ordered = same_threads || HappensBefore::before_warp(stamp, viewer) ||
                         (conflicts && order_.block_acquired(stamp, viewer));
    if (conflicts && (!ordered || read_only)) return false;
    const bool covered = span.begin <= old.begin && old.end <= span.end;
    if (covered && ordered && (span.record.wrote() || !conflicts)) continue;
    // A cell would keep no more than two readers either.
    const bool same_bytes = old.begin == span.begin && old.end == span.end;
    if (!conflicts && same_bytes && ++other_readers == 2) continue;
    kept[count++] = old;
  }
  Span* const last = count > 0 ? &kept[count - 1] : nullptr;
  if (last != nullptr && last->record == span.record && last->lanes == span.lanes &&
      last->end == span.begin && last->shift == Span::kEachLaneAll && span.shift == last->shift) {
    last->end = span.end;
  } else {
    kept[count++] = span;
  }
  if (count > line.spans.size()) return false;
  std::copy_n(kept.begin(), line.spans.size(), line.spans.begin());
  return true;
}

// Gives the line cells of at most 1 << shift bytes, which say what it said before.
void RaceDetector::use_cells(Line& line, u32 shift, memory::Arena& arena) const {
  const Line old = line;
  for (const Span& span : old.spans) {
    if (old.has_cells() || span.lanes == 0) break;
    shift = std::min({shift, cell_shift_for(span.begin, span.end), u32{span.shift}});
  }
  Cell* const cells = arena.take_zeroed<Cell>(kLineBytes >> shift);
  line.use_cells(cells, shift);
  if (old.has_cells()) {
    for (u32 i = 0; i < kLineBytes >> shift; ++i)
      cells[i] = old.cells()[i << shift >> old.cell_shift()];
    return;
  }
  for (const Span& span : old.spans) {
    for (u32 at = span.begin; span.lanes != 0 && at < span.end; at += 1U << shift) {
      const LaneMask lanes = span.lanes_over(at, at + 1);
      for (const u32 lane : lanes_of(without_repeats(lanes, lanes & lanes << 1))) {
        rules_.remember(cells[at >> shift], span.record.in_lane(lane), nullptr);
      }
    }
  }
}

void RaceDetector::record_lane(const Target& target, const machine::Plane& offsets, u32 size,
                               u32 piece, Record record, bool remembers) {
  const u64 position = target.base + offsets[piece];
  Line& line = line_at(target, position);
  const u32 begin = position % kLineBytes, needed = cell_shift_for(begin, begin + size);
  if (!line.has_cells() || line.cell_shift() > needed) use_cells(line, needed, target.arena);
  const u32 shift = line.cell_shift();
  Cell* cell = line.cells() + (begin >> shift);
  const auto visit = [&](Cell& one, u32 at) {
    if (target.access != nullptr) {
      rules_.check(one, {target.viewer, *target.access, record, piece, at, 1U << shift});
    }
    if (remembers) rules_.remember(one, record, &target.viewer);
  };
  const u32 count = size >> shift;
  // The cells of a wide access mostly share one history, and then one verdict. Stores may differ
  // by value.
  const bool alike =
      count > 1 && !record.strong() && (!record.wrote() || cell->write.empty()) &&
      std::all_of(cell + 1, cell + count, [&](const Cell& other) { return other == *cell; });
  visit(*cell, 0);
  for (u32 i = 1; i < count; ++i) {
    if (alike) {
      cell[i] = *cell;
    } else {
      visit(cell[i], i << shift);
    }
  }
}

}  // namespace gridlock::check
