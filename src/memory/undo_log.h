#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "base/arena.h"
#include "memory/allocation.h"

namespace gridlock::memory {

// What a launch overwrote, page by page, so that it can be undone. It costs what was touched.
class UndoLog {
 public:
  static constexpr std::uint64_t kPageBytes = 4096;

  // Call before writing at `offset`. Any thread may.
  void save(Allocation& allocation, std::uint64_t offset) {
    const std::uint64_t page = offset / kPageBytes;
    const std::atomic_ref stamp(allocation.saved_in.as<std::uint32_t>()[page]);
    if (stamp.load(std::memory_order_acquire) != round_) save_page(allocation, page);
  }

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
  struct Saved {
    Allocation* allocation;
    std::uint64_t page;
    bool was_defined;        // some of it
    std::byte* copy;         // null if it held only zeros, or nothing defined
    std::uint64_t* defined;  // null if all of it was, or nothing
  };

  void save_page(Allocation& allocation, std::uint64_t page);

  alignas(64) std::uint32_t round_ = 1;
  alignas(64) std::mutex mutex_;
  std::vector<Saved> saved_;
  Arena copies_;
};

}  // namespace gridlock::memory
