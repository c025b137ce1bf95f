#include "check/races/line_recorder.h"

#include <algorithm>

#include "base/invariant.h"
#include "base/vectorized.h"
#include "check/races/successor.h"

namespace gridlock::check {
namespace {

using isa::first_lane;
using isa::lanes_of;

// Of lanes that read the same bytes, the first and the last stand for all.
LaneMask without_repeats(LaneMask lanes, LaneMask repeats) {
  return lanes & ~(repeats & repeats >> 1);
}

// The largest cell, up to a word, that the bytes [begin, end) fill whole.
u32 cell_shift_for(u32 begin, u32 end) { return std::countr_zero(begin | end | 4); }

// Whether no byte is in two of the spans, or read by two lanes.
bool each_byte_touched_once(std::span<const Span> spans) {
  for (auto span = spans.begin(); span != spans.end() && span->lanes != 0; ++span) {
    const auto overlaps = [&](const Span& old) { return old.overlaps(*span); };
    if (span->is_broadcast() || std::any_of(spans.begin(), span, overlaps)) return false;
  }
  return true;
}

// Spans of a few lanes each are the start of a scattered pattern, which cells hold better.
bool are_worth_keeping(std::span<const Span> spans) {
  constexpr int kLeastLanes = 48;
  int lanes = 0;
  for (const Span& span : spans) lanes += std::popcount(span.lanes);
  return lanes >= kLeastLanes;
}

// Whether holds(earlier, later) for every two threads of the spans that touch the same byte.
template <class Holds>
bool holds_on_each_byte(const Span& old, const Span& span, Holds holds) {
  for (u32 at = std::max(old.begin, span.begin); at < std::min(old.end, span.end); ++at) {
    for (const u32 earlier : lanes_of(old.lanes_over(at, at + 1))) {
      for (const u32 later : lanes_of(span.lanes_over(at, at + 1))) {
        if (!holds(old.record.in_lane(earlier), span.record.in_lane(later))) return false;
      }
    }
  }
  return true;
}

}  // namespace

Line& LineRecorder::line_at(const Target& target, u64 position) {
  return target.shared_lines != nullptr ? target.shared_lines[position / kLineBytes]
                                        : global_.line(position);
}

// A table in shared memory has its cells already, and needs no sorting of the lanes by line.
inline LaneMask LineRecorder::replace_words(const Target& target, const Pattern& pattern) {
  if (pattern.size < 4) return pattern.lanes;
  const Successor successor(layout_, rules_, target.view, copies_, target.access);
  const LaneMask lanes =
      pattern.record.wrote() ? pattern.lanes : without_repeats(pattern.lanes, pattern.repeats);
  for (const u32 lane : lanes_of(lanes)) {
    const u32 offset = pattern.offsets[lane];
    Cell* const cell = target.shared_lines[offset / kLineBytes].cell_of_word(offset);
    if (cell == nullptr ||
        !successor.replace_each(cell, pattern.size / 4, pattern.record.in_lane(lane)))
      return pattern.lanes & isa::kAllLanes << lane;
  }
  return 0;
}

// 0 unless it is a word's atomic that only counts or claims.
inline u8 LineRecorder::kind_of_atomic(Record record) {
  const u32 id = layout_.site(record);
  return id < atomic_kinds_.size() && atomic_kinds_[id] != kUnknown ? atomic_kinds_[id]
                                                                    : classify_atomic(record);
}

u8 LineRecorder::classify_atomic(Record record) {
  const u32 id = layout_.site(record);
  if (id >= atomic_kinds_.size()) atomic_kinds_.resize(id + 1, kUnknown);
  const isa::Site& site = rules_.site_of(record);
  const bool is_plain = site.kind == isa::Site::Kind::kAtomic && site.size == 4 &&
                        site.may_synchronize() && site.type != ptx::Type::kF16x2 &&
                        site.type != ptx::Type::kBf16x2 && !site.is_volatile;
  return atomic_kinds_[id] = is_plain ? 1 + static_cast<u8>(site.scope) : 0;
}

GRIDLOCK_VECTORIZED void LineRecorder::record_atomics(const Target& target, Record first) {
  const Access& access = *target.access;
  const u8 kind = shortcuts_ && target.view.lane_syncs == nullptr ? kind_of_atomic(first) : 0;
  const u64 must_agree = access.site->scope >= rules_.scope_of_all() ? 0 : layout_.block_bits();
  const auto is_alike = [&](Record old) {
    return ((old.bits() ^ first.bits()) & must_agree) == 0 && kind_of_atomic(old) == kind;
  };
  const Successor successor(layout_, rules_, target.view, copies_, target.access);
  const bool is_read = access.site->facts->polled || access.site->facts->result_used;
  access.for_each_lane_in_order([&](u32 lane) {
    const Record own = first.in_lane(lane);
    const u64 position = target.base + access.offsets[lane];
    const bool writes = isa::has_lane(access.writes, lane);
    if (Cell* const cell =
            kind != 0 && writes ? line_at(target, position).cell_of_word(position) : nullptr) {
      const Cell before = *cell;
      if (successor.add_atomic(*cell, own, is_alike)) {
        if (is_read) rules_.note_strong_access(before, {target.view, access, own, lane, 0, 4});
        return;
      }
    }
    record_lane(target, access.offsets, access.size, lane, writes ? own : own.as_read());
  });
}

GRIDLOCK_VECTORIZED void LineRecorder::record_plain(const Target& target, const Pattern& pattern) {
  GRIDLOCK_INVARIANT(!pattern.record.strong());
  if (!shortcuts_) [[unlikely]] {
    for (const u32 lane : lanes_of(pattern.lanes)) {
      record_lane(target, pattern.offsets, pattern.size, lane, pattern.record.in_lane(lane));
    }
    return;
  }
  if (machine::is_scattered(pattern.lanes, pattern.follows, pattern.repeats)) {
    const LaneMask rest =
        target.shared_lines != nullptr ? replace_words(target, pattern) : pattern.lanes;
    if (rest == pattern.lanes) return record_scattered(target, pattern);
    if (rest == 0) return;
    Pattern part = pattern;
    part.lanes = rest;
    part.follows &= rest & rest << 1;
    part.repeats &= rest & rest << 1;
    return record_scattered(target, part);
  }
  for (LaneMask rest = pattern.lanes; rest != 0;) {
    const u32 lane = first_lane(rest);
    const Span span = pattern.span_from(lane, target.base);
    rest &= ~span.lanes;
    Line& line = line_at(target, target.base + pattern.offsets[lane]);
    if (!line.has_cells() && add_span(line, span, target)) continue;
    record_in_cells(target, pattern, line, span.lanes);
  }
}

void LineRecorder::record_bulk(const Target& target, const Pattern& pattern, u32 issuer) {
  for (LaneMask rest = pattern.lanes; rest != 0;) {
    const u32 piece = first_lane(rest);
    const Span pieces = pattern.span_from(piece, target.base);
    rest &= ~pieces.lanes;
    Line& line = line_at(target, target.base + pattern.offsets[piece]);
    const Span whole = Span::of(pattern.record, isa::lane_bit(issuer), pieces.begin, pieces.end,
                                Span::kEachLaneAll);
    if (shortcuts_ && !line.has_cells() && add_span(line, whole, target)) continue;
    for (const u32 one : lanes_of(pieces.lanes))
      record_lane(target, pattern.offsets, pattern.size, one, pattern.record.in_lane(issuer));
  }
}

void LineRecorder::forget(Line& line, u8 chunks, Arena& arena) const {
  constexpr u32 kChunkBytes = machine::BulkAccess::kChunkBytes;
  if (!line.has_cells()) {
    if (chunks == 0xFF) {
      line = Line{};
      return;
    }
    use_cells(line, cell_shift_for(0, kChunkBytes), false, arena);
  }
  const u32 count = kChunkBytes >> line.cell_shift();
  for (const u32 chunk : lanes_of(chunks)) std::fill_n(line.cells() + chunk * count, count, Cell{});
}

// Line by line. The lines and then their cells are fetched first, so that the misses overlap.
GRIDLOCK_VECTORIZED void LineRecorder::record_scattered(const Target& target,
                                                        const Pattern& pattern) {
  struct Part {
    Line* line;
    LaneMask lanes;
  };
  isa::Plane numbers;
  const u32 skew = target.base % kLineBytes;
  for (u32 lane = 0; lane < isa::kWarpSize; ++lane) {
    numbers[lane] = (skew + pattern.offsets[lane]) / kLineBytes;
  }
  std::array<Part, isa::kWarpSize> storage;
  Part* end = storage.data();
  for (LaneMask rest = pattern.lanes; rest != 0; rest &= ~end++->lanes) {
    const u32 lane = first_lane(rest);
    *end = {&line_at(target, target.base + pattern.offsets[lane]),
            rest & isa::lanes_holding(numbers, numbers[lane])};
    prefetch(end->line);
  }
  const std::span parts(storage.data(), end);
  if (target.shared_lines == nullptr) {
    for (const auto& [line, lanes] : parts) {
      line->prefetch_cell((skew + pattern.offsets[first_lane(lanes)]) % kLineBytes);
    }
  }
  for (auto [line, lanes] : parts) {
    while (lanes != 0 && !line->has_cells()) {
      const Span span = pattern.span_from(first_lane(lanes), target.base);
      if (!add_span(*line, span, target)) break;
      lanes &= ~span.lanes;
    }
    if (lanes != 0) record_in_cells(target, pattern, *line, lanes);
  }
}

void LineRecorder::record_in_cells(const Target& target, const Pattern& pattern, Line& line,
                                   LaneMask lanes) {
  const auto begin_of = [&](u32 lane) -> u32 {
    return (target.base + pattern.offsets[lane]) % kLineBytes;
  };
  // The lanes are aligned alike.
  const u32 size = pattern.size, first = begin_of(first_lane(lanes));
  const u32 needed = cell_shift_for(first, first + size);
  if (!line.has_cells()) {
    const bool thin = target.shared_lines == nullptr && each_byte_touched_once(line.spans());
    use_cells(line, needed, thin, target.arena);
  } else if (line.cell_shift() > needed) {
    use_cells(line, needed, line.is_thin(), target.arena);
  }
  if (!pattern.record.wrote()) lanes = without_repeats(lanes, pattern.repeats & lanes & lanes << 1);
  const Successor successor(layout_, rules_, target.view, copies_, target.access);
  const bool read_only = target.access != nullptr && target.access->site->read_only;
  const u32 shift = line.cell_shift(), count = size >> shift;
  for (const u32 lane : lanes_of(lanes)) {
    const Record record = pattern.record.in_lane(lane);
    const auto replaces_all = [&](auto* cells) {
      return successor.replace_each(cells + (begin_of(lane) >> shift), count, record);
    };
    if (line.is_thin() ? replaces_all(line.thin_cells())
                       : !read_only && replaces_all(line.cells())) {
      continue;
    }
    record_lane(target, pattern.offsets, size, lane, record);
  }
}

// False, with the line unchanged, unless the span plainly races with nothing and there is room.
bool LineRecorder::add_span(Line& line, const Span& span, const Target& target) {
  if (span.record.wrote() && span.is_broadcast()) return false;
  std::span<Span> spans = line.spans();
  // Mostly it is the first in the line, or lies beside those before it.
  for (Span& old : spans) {
    if (old.lanes == 0) {
      old = span;
      return true;
    }
    if (old.overlaps(span) || old.record == span.record) break;
  }
  const WarpView& view = target.view;
  const bool read_only = target.access != nullptr && target.access->site->read_only;
  std::array<Span, Line::kManySpans + 1> kept;
  u32 used = 0, count = 0, other_readers = 0;
  for (const Span& old : spans) {
    if (old.lanes == 0) break;
    ++used;
    const u32 from = std::max(old.begin, span.begin), to = std::min(old.end, span.end);
    const Epoch epoch = layout_.epoch(old.record, old.lanes);
    if (from >= to) {
      kept[count++] = old;
      continue;
    }
    if (old.record.async() || span.record.async()) return false;
    const LaneMask lanes = old.lanes_over(from, to);
    // Each byte is touched by one thread, and by the same one both times.
    const bool same_threads = epoch.block == view.block && epoch.warp == view.warp &&
                              lanes == span.lanes_over(from, to) &&
                              (std::has_single_bit(lanes) ||
                               (old.shift == span.shift && old.shift != Span::kEachLaneAll));
    const bool conflicts = old.record.wrote() || span.record.wrote();
    const bool ordered = same_threads || view.synced_with_warp(epoch) ||
                         (conflicts && order_.block_acquired(epoch, view));
    GRIDLOCK_INVARIANT(!ordered || precedes_thread_by_thread(old, span, view));
    if (conflicts && (!ordered || read_only)) return false;
    const bool covered = span.begin <= old.begin && old.end <= span.end;
    if (covered && ordered && (span.record.wrote() || !conflicts)) {
      // A cell drops all that a plain write follows, however it is ordered.
      GRIDLOCK_INVARIANT(span.record.wrote() || supersedes_thread_by_thread(span, old, view));
      continue;
    }
    // A cell would keep no more than two readers either.
    const bool same_bytes = old.begin == span.begin && old.end == span.end;
    if (!conflicts && same_bytes && ++other_readers == 2) continue;
    kept[count++] = old;
  }
  // A loop over bytes or words continues its last span.
  Span* const last = count > 0 ? &kept[count - 1] : nullptr;
  if (last != nullptr && last->record == span.record && last->lanes == span.lanes &&
      last->end == span.begin && last->shift == Span::kEachLaneAll && span.shift == last->shift) {
    last->end = span.end;
  } else {
    kept[count++] = span;
  }
  if (count > spans.size()) {
    const bool may_grow = count <= Line::kManySpans && target.shared_lines == nullptr;
    if (!may_grow || !are_worth_keeping({kept.data(), count})) return false;
    line.use_many_spans(target.arena.take_zeroed<Span>(Line::kManySpans));
    spans = line.spans();
  }
  for (u32 i = 0; i < std::max(count, used); ++i) spans[i] = i < count ? kept[i] : Span{};
  return true;
}

// The plain twins of add_span's two rules.
bool LineRecorder::precedes_thread_by_thread(const Span& old, const Span& span,
                                             const WarpView& view) const {
  return holds_on_each_byte(old, span, [&](Record earlier, Record later) {
    return order_.before(layout_.epoch(earlier), view, later.lane());
  });
}

bool LineRecorder::supersedes_thread_by_thread(const Span& span, const Span& old,
                                               const WarpView& view) const {
  return holds_on_each_byte(old, span, [&](Record earlier, Record later) {
    return rules_.supersedes(later, earlier, &view);
  });
}

// Gives the line cells of at most 1 << shift bytes, which say what it said before.
void LineRecorder::use_cells(Line& line, u32 shift, bool thin, Arena& arena) const {
  const Line old = line;
  if (old.has_cells()) {
    shift = std::min(shift, old.cell_shift());
  } else {
    for (const Span& span : old.spans()) {
      if (span.lanes == 0) break;
      shift = std::min({shift, cell_shift_for(span.begin, span.end), u32{span.shift}});
    }
  }
  const u32 count = kLineBytes >> shift;
  Record* const thin_cells =
      thin ? line.use_cells(shift, arena.take_zeroed<Record>(count)) : nullptr;
  Cell* const cells = thin ? nullptr
                           : line.use_cells(shift, &arena == &global_.arena() && shortcuts_
                                                       ? global_.cells_for(line, shift)
                                                       : arena.take_zeroed<Cell>(count));
  if (old.has_cells()) {
    for (u32 i = 0; i < kLineBytes >> shift; ++i) {
      const u32 from = i << shift >> old.cell_shift();
      if (thin) {
        thin_cells[i] = old.thin_cells()[from];
      } else {
        cells[i] = old.cell(from);
      }
    }
    return;
  }
  for (const Span& span : old.spans()) {
    for (u32 at = span.begin; span.lanes != 0 && at < span.end; at += 1U << shift) {
      const LaneMask lanes = span.lanes_over(at, at + 1);
      for (const u32 lane : lanes_of(without_repeats(lanes, lanes & lanes << 1))) {
        if (thin) {
          thin_cells[at >> shift] = span.record.in_lane(lane);
        } else {
          rules_.remember(cells[at >> shift], span.record.in_lane(lane), nullptr);
        }
      }
    }
  }
}

void LineRecorder::record_lane(const Target& target, const isa::Plane& offsets, u32 size, u32 piece,
                               Record record, bool remembers) {
  const u64 position = target.base + offsets[piece];
  Line& line = line_at(target, position);
  const u32 begin = position % kLineBytes, needed = cell_shift_for(begin, begin + size);
  if (!line.has_cells() || line.is_thin() || line.cell_shift() > needed) {
    use_cells(line, needed, false, target.arena);
  }
  const u32 shift = line.cell_shift();
  Cell* cell = line.cells() + (begin >> shift);
  const auto visit = [&](Cell& one, u32 at) {
    if (target.access != nullptr) {
      rules_.check(one, {target.view, *target.access, record, piece, at, 1U << shift});
    }
    if (remembers) rules_.remember(one, record, &target.view);
  };
  const u32 count = size >> shift;
  // Cells that are alike get one verdict, but stores may differ by value.
  const bool alike = count > 1 && shortcuts_ && !record.strong() &&
                     (!record.wrote() || cell->write.empty()) && are_alike(cell, count);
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
