// What is remembered of the accesses to 128 bytes. While warps touch them in regular patterns, a
// few spans hold it, or some more where the patterns overlap, as a stencil's do. Otherwise each
// word has a cell, or each byte once bytes are touched. In global memory cells start thin: while
// one plain access stands for all before it, it is the cell.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <bitset>
#include <cstddef>
#include <deque>
#include <mutex>
#include <span>
#include <type_traits>
#include <vector>

#include "base/arena.h"
#include "base/invariant.h"
#include "base/prefetch.h"
#include "check/races/record.h"

namespace gridlock::check {

constexpr u32 kLineBytes = 128;

// How a line holds what it remembers. Memory that is all zero is a line with no spans.
enum class LineForm : u8 { kSpans, kManySpans, kThinCells, kCells };

// Plain accesses of one warp to the bytes [begin, end) of a line.
struct Span {
  static constexpr u8 kEachLaneAll = 7;

  LineForm form;  // always kSpans: see Line
  u8 begin;
  u8 end;
  u8 shift;        // the lanes take 1 << shift bytes each, in order; or kEachLaneAll
  LaneMask lanes;  // 0 if the span is unused
  Record record;   // but for its lane

  static Span of(Record record, LaneMask lanes, u32 begin, u32 end, u8 shift) {
    return {LineForm::kSpans, static_cast<u8>(begin), static_cast<u8>(end), shift, lanes, record};
  }

  bool overlaps(const Span& other) const { return begin < other.end && other.begin < end; }
  // Whether several lanes touch the same bytes.
  bool is_broadcast() const { return shift == kEachLaneAll && !std::has_single_bit(lanes); }
  // The lanes that touch any of the bytes [from, to), which must lie in the span.
  LaneMask lanes_over(u32 from, u32 to) const {
    if (shift == kEachLaneAll) return lanes;
    const u32 first = (from - begin) >> shift, last = (to - 1 - begin) >> shift;
    return isa::lanes_from(isa::first_lane(lanes) + first, last - first + 1);
  }
};

struct Cell {
  Record write;                  // the latest
  std::array<Record, 2> others;  // reads, and earlier writes that the latest doesn't stand for
  bool operator==(const Cell&) const = default;

  static Cell of(Record only) { return only.wrote() ? Cell{only, {}} : Cell{{}, {only}}; }
};

// The cells of a wide access mostly share one history.
template <class AnyCell>
bool are_alike(const AnyCell* cells, u32 count) {
  return std::all_of(cells + 1, cells + count, [&](const AnyCell& cell) { return cell == *cells; });
}

class alignas(64) Line {
 public:
  using Bytes = std::bitset<kLineBytes>;
  static constexpr u32 kFewSpans = 4;
  static constexpr u32 kManySpans = 16;

  bool has_cells() const { return table_.form >= LineForm::kThinCells; }
  bool is_thin() const { return table_.form == LineForm::kThinCells; }
  bool empty() const { return table_.form == LineForm::kSpans && spans_[0].lanes == 0; }

  // The oldest first, and the unused last.
  std::span<Span> spans() {
    GRIDLOCK_INVARIANT(!has_cells());
    if (table_.form == LineForm::kSpans) return spans_;
    return {static_cast<Span*>(table_.cells), kManySpans};
  }
  std::span<const Span> spans() const { return const_cast<Line*>(this)->spans(); }
  // Forgets what it held, and takes so many unused spans.
  void use_many_spans(Span* spans) { table_ = {LineForm::kManySpans, 0, spans}; }

  // A cell stands for 1 << cell_shift() bytes.
  u32 cell_shift() const {
    GRIDLOCK_INVARIANT(has_cells());
    return table_.shift;
  }
  Cell* cells() const {
    GRIDLOCK_INVARIANT(table_.form == LineForm::kCells);
    return static_cast<Cell*>(table_.cells);
  }
  Record* thin_cells() const {
    GRIDLOCK_INVARIANT(is_thin());
    return static_cast<Record*>(table_.cells);
  }
  // Null unless it has a full cell for each word.
  Cell* cell_of_word(u64 position) const {
    return table_.form == LineForm::kCells && table_.shift == 2
               ? cells() + position % kLineBytes / 4
               : nullptr;
  }
  Cell cell(u32 index) const { return is_thin() ? Cell::of(thin_cells()[index]) : cells()[index]; }

  void prefetch_cell(u32 byte) const {
    if (!has_cells()) return;
    const u32 index = byte >> cell_shift();
    prefetch(is_thin() ? static_cast<void*>(thin_cells() + index) : cells() + index);
  }

  // Forgets what it held, and takes empty cells. T is Cell, or Record for thin ones.
  template <class T>
  T* use_cells(u8 shift, T* cells) {
    table_.form = std::is_same_v<T, Record> ? LineForm::kThinCells : LineForm::kCells;
    table_.shift = shift;
    table_.cells = cells;
    return cells;
  }

  // Adds the bytes that anything touched, and those that were written.
  void add_bytes(Bytes& touched, Bytes& written) const;

 private:
  struct CellTable {
    LineForm form;
    u8 shift;
    void* cells;
  };

  // Four spans fill a line of the CPU's cache, and leave no room for a tag beside them. So both
  // members start with the form.
  union {
    std::array<Span, kFewSpans> spans_;
    CellTable table_;
  };
  static_assert(offsetof(Span, form) == offsetof(CellTable, form));
};
static_assert(sizeof(Line) == 64);

// The lines of global memory that one thread of the host has seen touched.
class GlobalShadow {
 public:
  Line& line(memory::Address address) {
    const u64 key = address / kPageBytes;
    const u64 table_key = key / kTablePages;
    Recent& recent = recent_for(table_key);
    if (recent.key != table_key || recent.table == nullptr) [[unlikely]]
      recent = {table_key, table(table_key)};
    Line*& entry = recent.table[key % kTablePages];
    Line* page = std::atomic_ref(entry).load(std::memory_order_acquire);
    if (page == nullptr) [[unlikely]]
      page = new_page(key, entry);
    return page[address % kPageBytes / kLineBytes];
  }
  // Null unless it is there, and quick to find.
  const Line* recent_line(memory::Address address) {
    const u64 key = address / kPageBytes;
    const Recent& recent = recent_for(key / kTablePages);
    if (recent.key != key / kTablePages || recent.table == nullptr) return nullptr;
    const Line* const page =
        std::atomic_ref(recent.table[key % kTablePages]).load(std::memory_order_acquire);
    return page != nullptr ? page + address % kPageBytes / kLineBytes : nullptr;
  }
  Arena& arena() { return arena_; }
  std::size_t pages() const { return pages_.size(); }
  // Memory for the full cells of a line that is about to get them. It may be that of a line which
  // got them long ago, and can do with thin ones again.
  Cell* cells_for(Line& line, u8 shift);
  void clear();
  // Until clear(), it has the lines of `first`. No two threads of the host may use one line.
  void join_team(GlobalShadow& first) { holder_ = &first; }

  // Whether one of them wrote a byte that another touched, in one of so many parts of the pages.
  static bool overlap(std::span<const GlobalShadow* const> shadows, u32 part, u32 parts);

 private:
  static constexpr u64 kPageBytes = 4096;
  static constexpr u32 kPageLines = kPageBytes / kLineBytes;
  static constexpr u32 kTablePages = 64;

  struct Recent {
    u64 key = 0;
    Line** table = nullptr;
  };

  Recent& recent_for(u64 table_key) {
    return recent_[(table_key ^ table_key >> 8) % recent_.size()];
  }
  Line** table(u64 key);
  Line* new_page(u64 key, Line*& entry);

  std::array<Recent, 256> recent_{};
  GlobalShadow* holder_ = this;  // of the tables
  std::mutex mutex_;
  FlatMap<Line**> tables_;
  std::vector<std::pair<u64, const Line*>> pages_;
  std::array<std::deque<Line*>, 3> with_cells_;  // by their shift, oldest first
  Arena arena_;
};

}  // namespace gridlock::check
