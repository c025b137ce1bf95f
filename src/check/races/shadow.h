// What is remembered of the accesses to 128 bytes. While warps touch them in regular patterns, a
// few spans hold it. Otherwise each word has a cell, or each byte once bytes are touched. In
// global memory cells start thin: while one plain access stands for all before it, it is the cell.
#pragma once

#include <array>
#include <bitset>
#include <span>
#include <vector>

#include "base/arena.h"
#include "check/races/record.h"

namespace gridlock::check {

constexpr u32 kLineBytes = 128;

// Plain accesses of one warp to the bytes [begin, end) of a line.
struct Span {
  static constexpr u8 kEachLaneAll = 7;

  Record record;
  LaneMask lanes;  // 0 if the span is unused
  u8 begin;
  u8 end;
  u8 shift;  // the lanes take 1 << shift bytes each, in order; or kEachLaneAll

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

class alignas(64) Line {
 public:
  using Bytes = std::bitset<kLineBytes>;

  bool has_cells() const { return spans[0].shift == kCells; }
  bool empty() const { return spans[0].lanes == 0 && !has_cells(); }
  u32 cell_shift() const { return spans[0].begin; }
  bool is_thin() const { return spans[0].end != 0; }  // if it has cells
  Cell* cells() const { return reinterpret_cast<Cell*>(spans[0].record.bits()); }
  Record* thin_cells() const { return reinterpret_cast<Record*>(spans[0].record.bits()); }
  Cell cell(u32 index) const { return is_thin() ? Cell::of(thin_cells()[index]) : cells()[index]; }

  void prefetch_cell(u32 byte) const {
    if (!has_cells()) return;
    const u32 index = byte >> cell_shift();
    __builtin_prefetch(is_thin() ? static_cast<void*>(thin_cells() + index) : cells() + index);
  }

  // T is Cell, or Record for thin ones. They start empty.
  template <class T>
  T* use_cells(u8 shift, Arena& arena) {
    T* const cells = arena.take_zeroed<T>(kLineBytes >> shift);
    spans[0] = {Record(reinterpret_cast<u64>(cells)), 0, shift, std::is_same_v<T, Record>, kCells};
    return cells;
  }

  // Adds the bytes that anything touched, and those that were written.
  void add_bytes(Bytes& touched, Bytes& written) const;

  std::array<Span, 4> spans;  // oldest first

 private:
  static constexpr u8 kCells = 0xFF;
};
static_assert(sizeof(Line) == 64);

// The lines of global memory that one thread of the host has seen touched.
class GlobalShadow {
 public:
  Line& line(u32 allocation, u64 offset) {
    const u64 key = u64{allocation} << 32 | offset / kPageBytes;
    const u64 table_key = key / kTablePages;
    Recent& recent = recent_[(table_key ^ allocation * 37) % recent_.size()];
    if (recent.key != table_key || recent.table == nullptr) [[unlikely]]
      recent = {table_key, table(table_key)};
    Line*& page = recent.table[key % kTablePages];
    if (page == nullptr) [[unlikely]]
      page = new_page(key);
    return page[offset % kPageBytes / kLineBytes];
  }
  Arena& arena() { return arena_; }
  void clear();

  // Whether one of them wrote a byte that another touched.
  static bool overlap(std::span<const GlobalShadow* const> shadows);

 private:
  static constexpr u64 kPageBytes = 4096;
  static constexpr u32 kPageLines = kPageBytes / kLineBytes;
  static constexpr u32 kTablePages = 64;

  struct Recent {
    u64 key = 0;
    Line** table = nullptr;
  };

  Line** table(u64 key);
  Line* new_page(u64 key);

  std::array<Recent, 256> recent_{};
  FlatMap<Line**> tables_;
  std::vector<std::pair<u64, const Line*>> pages_;
  Arena arena_;
};

}  // namespace gridlock::check
