// The port's fast path, as in Spike and QEMU. Most loads are plain, in bounds, and of memory that
// no check needs to hear more of. An entry says so of a range. A load that hits tests its bounds
// and reads, and one that misses takes the slow path, which may fill the entry.
#pragma once

#include <array>

#include "machine/isa_names.h"
#include "memory/allocation.h"

namespace gridlock::machine {

struct TlbEntry {
  memory::Address start = 0;
  u32 size = 0;
  const std::byte* data = nullptr;                // the byte at `start`
  const memory::DefinedBytes* defined = nullptr;  // null if nothing asks
  u64 base = 0;                                   // of `start`, in the allocation
};

// Entries for global memory are found by site, but hold for any. A block has a bit for each of its
// shared arrays instead.
class Tlb {
 public:
  static constexpr u32 kSharedArrays = 64;

  TlbEntry& entry(u32 site) { return entries_[site % entries_.size()]; }
  const TlbEntry& entry(u32 site) const { return entries_[site % entries_.size()]; }
  // The allocation that the site last reached, which spares the slow path a search.
  memory::Allocation*& recent(u32 site) { return recent_[site % recent_.size()]; }
  void flush() { *this = {}; }

 private:
  std::array<TlbEntry, 128> entries_{};
  std::array<memory::Allocation*, 64> recent_{};
};

// Blocks mostly walk through memory in order, while the warps of one take random turns, which the
// CPU's own prefetcher can't follow.
[[gnu::always_inline]] inline void prefetch_beyond(const std::byte* read) {
  constexpr u32 kDistance = 32 << 10;
  __builtin_prefetch(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(read) + kDistance), 0,
                     2);
}

}  // namespace gridlock::machine
