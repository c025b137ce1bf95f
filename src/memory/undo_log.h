#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "base/arena.h"
#include "memory/allocation.h"

namespace gridlock::memory {

// What a launch overwrote, so that it can be undone. It costs what was touched: a page is saved
// whole, unless it gets only a few small writes, as down a column or all over a large table.
class UndoLog {
 public:
  static constexpr std::uint64_t kPageBytes = 4096;

  // Call before writing these bytes, which are no more than a page. Any thread may.
  void save(Allocation& allocation, std::uint64_t offset, std::uint64_t length) {
    const std::uint64_t last = std::min(offset + length, allocation.size) - 1;
    const bool is_small = length <= kSmallWrite && offset / kLineBytes == last / kLineBytes;
    if (!is_saved(allocation, offset)) save_page(allocation, offset, is_small);
    if (offset / kPageBytes < last / kPageBytes && !is_saved(allocation, last))
      save_page(allocation, last, false);
  }

  // Allocation::saved_in starts with a stamp for each page, and then has a pointer for each.
  static std::uint64_t pages_of(std::uint64_t size) { return size / kPageBytes + 1; }
  static std::uint64_t stamp_words(std::uint64_t size) { return pages_of(size) / 2 + 1; }

  // Whether the pages of all these bytes, which count from `base`, need no more saving.
  bool has_saved(const Allocation& allocation, std::uint64_t base,
                 std::span<const std::uint32_t> offsets) const {
    auto* const stamps = allocation.saved_in.as<std::uint32_t>();
    std::uint32_t stale = 0;
    for (const std::uint32_t offset : offsets)
      stale |=
          round_ ^
          std::atomic_ref(stamps[(base + offset) / kPageBytes]).load(std::memory_order_acquire);
    return stale == 0;
  }

  // Puts every page back. They stay saved, for the next try.
  void undo();
  void commit();
  // Whether any saved page is one that the host can reach.
  bool holds_host_memory() const;

 private:
  static constexpr std::uint64_t kLineBytes = 64;
  static constexpr std::uint64_t kSmallWrite = 16;

  struct SavedLines;
  struct Saved {
    Allocation* allocation;
    std::uint64_t page;
    bool was_defined;        // some of it
    std::byte* copy;         // null if it held only zeros, or nothing defined
    std::uint64_t* defined;  // null if all of it was, or nothing
  };

  bool is_saved(const Allocation& allocation, std::uint64_t offset) const {
    const std::atomic_ref stamp(allocation.saved_in.as<std::uint32_t>()[offset / kPageBytes]);
    return stamp.load(std::memory_order_acquire) == round_;
  }
  void save_page(Allocation& allocation, std::uint64_t offset, bool is_small);
  SavedLines* start_lines(Allocation& allocation, std::uint64_t page);
  void save_whole(Allocation& allocation, std::uint64_t page, std::uint64_t saved_lines);

  alignas(64) std::uint32_t round_ = 1;
  alignas(64) std::mutex mutex_;
  std::vector<Saved> saved_;
  std::vector<SavedLines*> saved_lines_;
  Arena copies_;
};

}  // namespace gridlock::memory
