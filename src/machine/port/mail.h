// Hands accesses to global memory from the threads of the host that ran them to those that have
// their addresses. Each address gets them in the same order, however many threads there are.
#pragma once

#include <atomic>
#include <vector>

#include "base/pages.h"
#include "base/prefetch.h"
#include "machine/port/access.h"

namespace gridlock::machine {

// Which thread has each stretch of addresses. No result depends on it, so it is mostly the first to
// ask, whose blocks will probably go on using it.
class AddressOwners {
 public:
  // No aligned access lies across two.
  static constexpr u32 kStretchBytes = 256;

  void begin();
  u32 owner_of(u64 address, u32 if_none) {
    const std::atomic_ref entry(entries_.as<u32>()[address / kStretchBytes % kEntries]);
    u32 seen = entry.load(std::memory_order_relaxed);
    if (seen < first_ &&
        entry.compare_exchange_strong(seen, first_ + if_none, std::memory_order_relaxed))
      return if_none;
    return seen - first_;
  }

 private:
  static constexpr u32 kEntries = 1 << 22;

  Pages entries_;
  u32 first_ = 0;  // entries below this are of earlier attempts
};

class Mail {
 public:
  // Some lanes of an access. The sender may keep more behind it.
  struct Parcel {
    Access* access;
    LaneMask lanes;
    u32 seat;
  };

  void begin(u32 threads, AddressOwners& owners);
  // Only once every receiver is done.
  void clear(u32 sender);
  // Thread n sends for the seats n, n + threads, ..., in that order.
  void send(u32 sender, u32 seat, Access& access);

  // Calls visit(access, lanes) seat by seat. Some parcels earlier, it calls prepare() likewise,
  // once for each Lookahead.
  template <class Prepare, class Visit>
  void deliver(u32 receiver, Prepare prepare, Visit visit) {
    constexpr std::size_t kAhead = 4;
    const std::vector<Parcel>& parcels = collect(receiver);
    for (std::size_t i = 0; i < parcels.size() + 3 * kAhead; ++i) {
      if (i < parcels.size()) prefetch_access(*parcels[i].access);
      if (const std::size_t far = i - kAhead; far < parcels.size())
        prepare(*parcels[far].access, parcels[far].lanes, Lookahead::kFar);
      if (const std::size_t near = i - 2 * kAhead; near < parcels.size())
        prepare(*parcels[near].access, parcels[near].lanes, Lookahead::kNear);
      if (const std::size_t due = i - 3 * kAhead; due < parcels.size())
        visit(*parcels[due].access, parcels[due].lanes);
    }
  }

 private:
  struct alignas(64) Box {
    std::vector<Parcel> parcels;
  };

  static void prefetch_access(const Access& access) {
    for (std::size_t at = 0; at <= sizeof access; at += 64)
      prefetch(reinterpret_cast<const char*>(&access) + at);
  }
  std::vector<Parcel>& box(u32 sender, u32 receiver) {
    return boxes_[sender * threads_ + receiver].parcels;
  }
  const std::vector<Parcel>& collect(u32 receiver);

  u32 threads_ = 0;
  AddressOwners* owners_ = nullptr;
  std::vector<Box> boxes_;
  std::vector<Box> collected_;  // by receiver
};

}  // namespace gridlock::machine
