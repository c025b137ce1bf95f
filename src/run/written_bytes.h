// The bytes of global memory that one thread of the host has seen written, in ranges that are
// guessed to be written once at most and never read.
#pragma once

#include <array>
#include <span>

#include "base/arena.h"
#include "base/flat_map.h"
#include "machine/port/access.h"

namespace gridlock::run {

class WrittenBytes {
 public:
  void clear();
  // False if one of the bytes is there already, or two lanes write it.
  bool add(const machine::Access& store);

  std::size_t pages() const { return pages_.size(); }
  // Whether two of them have one byte, in one of so many parts of the pages.
  static bool overlap(std::span<const WrittenBytes* const> all, u32 part, u32 parts);

 private:
  static constexpr u64 kPageBytes = 32 << 10;
  static constexpr u32 kWordShift = 2;

  // A bit for each word, or for each byte once a part of a word is written.
  struct Page {
    u64 number = ~u64{0};
    u64* bits = nullptr;
    u32 shift = kWordShift;

    u64 words() const { return kPageBytes / 64 >> shift; }
    // Of the 64 bytes from 64 * index.
    u64 bytes_at(u64 index) const;
  };

  const Page& page_for(u64 address, u32 shift) {
    const Page& recent = recent_[address / kPageBytes % recent_.size()];
    return recent.number == address / kPageBytes && recent.shift <= shift
               ? recent
               : find(address / kPageBytes, shift);
  }
  const Page& find(u64 number, u32 shift);

  std::array<Page, 1024> recent_{};
  FlatMap<Page> pages_;
  Arena arena_;
};

}  // namespace gridlock::run
