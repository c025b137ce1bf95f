// The locations that hold a release: what a strong read of each takes from the release sequences
// that its value is part of.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "base/paged_map.h"
#include "check/races/order/epoch.h"

namespace gridlock::check {

// A scope, as an index. The system's counts as the GPU's, unless the run spans devices. Then the
// widest level is the system's, and the middle one is a device's, which a cluster's counts as.
enum Level : u32 { kBlockLevel, kClusterLevel, kGpuLevel, kLevels };

class SyncVars {
 public:
  // A sequence of releases at the scope of one block or cluster. Only its threads can acquire it.
  struct Narrow {
    Level level;
    u32 first_block;
    VectorClock sequence;
  };

  bool empty() const { return pages_.empty() && narrow_.empty(); }
  void clear() {
    page_numbers_.clear();
    pages_.clear();
    narrow_.clear();
    recent_number_ = 0;
  }

  // The sequence of releases at the scope of the GPU; 0 if there is none.
  VectorClock find_wide(u64 address) {
    const VectorClock* const sequence = place_of_wide(address);
    return sequence != nullptr ? *sequence : 0;
  }
  const VectorClock* place_of_wide(u64 address) {
    const u64 key = key_of(address);
    return select_page(key / kPageKeys) ? &pages_[recent_number_ - 1][key % kPageKeys] : nullptr;
  }
  VectorClock& wide(u64 address) {
    const u64 key = key_of(address);
    if (!select_page(key / kPageKeys)) {
      pages_.emplace_back();
      recent_number_ = page_numbers_[recent_page_] = pages_.size();
    }
    return pages_[recent_number_ - 1][key % kPageKeys];
  }
  const std::vector<Narrow>* find_narrow(u64 address) { return narrow_.find(key_of(address)); }
  std::vector<Narrow>& narrow(u64 address) { return narrow_[key_of(address)]; }

  void end_sequences(u64 address) {
    if (find_wide(address) != 0) wide(address) = 0;
    if (std::vector<Narrow>* const all = narrow_.find(key_of(address))) all->clear();
  }

 private:
  static constexpr u64 kPageKeys = 64;

  // Neighbouring words get neighbouring keys, since a warp's lanes mostly use those.
  static u64 key_of(u64 address) { return std::rotr(address, 2); }
  bool select_page(u64 page) {
    if (recent_number_ != 0 && recent_page_ == page) return true;
    const u32* const number = page_numbers_.find(recent_page_ = page);
    recent_number_ = number != nullptr ? *number : 0;
    return recent_number_ != 0;
  }

  FlatMap<u32> page_numbers_;  // they count from one
  std::vector<std::array<VectorClock, kPageKeys>> pages_;
  u64 recent_page_ = 0;
  u32 recent_number_ = 0;
  PagedMap<std::vector<Narrow>> narrow_;
};

}  // namespace gridlock::check
