#include "machine/port/mail.h"

#include <span>

#include "base/thread_pool.h"
#include "base/vectorized.h"

namespace gridlock::machine {

void AddressOwners::begin() {
  first_ += ThreadPool::kMostTasks;
  if (first_ > ThreadPool::kMostTasks) return;
  entries_ = Pages(kEntries * sizeof(u32));
  first_ = ThreadPool::kMostTasks;
}

void Mail::begin(u32 threads, AddressOwners& owners) {
  owners_ = &owners;
  threads_ = threads;
  boxes_.resize(std::size_t{threads} * threads);
  collected_.resize(threads);
  for (u32 sender = 0; sender < threads; ++sender) clear(sender);
}

void Mail::clear(u32 sender) {
  for (u32 receiver = 0; receiver < threads_; ++receiver) {
    if (std::vector<Parcel>& parcels = box(sender, receiver); !parcels.empty()) parcels.clear();
  }
}

GRIDLOCK_VECTORIZED void Mail::send(u32 sender, u32 seat, Access& access) {
  if (threads_ == 1) return box(0, 0).push_back({&access, access.lanes, seat});
  // Many blocks will want a table or a sum, so those are spread evenly, by Fibonacci hashing.
  constexpr u32 kWide = 64 << 10, kWideIfShuffled = 1 << 10;
  const Site& site = *access.site;
  const auto [lowest, highest] = extent_of(access.offsets);
  const bool is_shuffled =
      lowest != access.offsets[first_lane(access.lanes)] && highest - lowest > kWideIfShuffled;
  const bool spreads = (site.kind == Site::Kind::kAtomic && !site.facts->result_used) ||
                       highest - lowest > kWide || (site.strong() && is_shuffled);
  const u64 start = access.allocation->address + access.base;
  const auto owner_of = [&](u64 address) {
    const auto stretch = static_cast<u32>(address / AddressOwners::kStretchBytes);
    return owners_->owner_of(address,
                             spreads ? (stretch * 0x9E3779B1 >> 16) * threads_ >> 16 : sender);
  };
  if (((start + lowest) ^ (start + highest)) < AddressOwners::kStretchBytes)
    return box(sender, owner_of(start + lowest)).push_back({&access, access.lanes, seat});
  Plane receivers{};
  for (const u32 lane : lanes_of(access.lanes))
    receivers[lane] = owner_of(start + access.offsets[lane]);
  for (LaneMask rest = access.lanes; rest != 0;) {
    const u32 next = receivers[first_lane(rest)];
    const LaneMask lanes = rest & lanes_holding(receivers, next);
    box(sender, next).push_back({&access, lanes, seat});
    rest &= ~lanes;
  }
}

const std::vector<Mail::Parcel>& Mail::collect(u32 receiver) {
  if (threads_ == 1) return box(0, 0);
  std::vector<std::span<const Parcel>> unread;
  for (u32 sender = 0; sender < threads_; ++sender) {
    const std::vector<Parcel>& parcels = box(sender, receiver);
    if (parcels.empty()) continue;
    prefetch(parcels.data());
    unread.emplace_back(parcels);
  }
  std::vector<Parcel>& all = collected_[receiver].parcels;
  all.clear();
  for (u32 end = threads_; !unread.empty(); end += threads_) {
    for (std::span<const Parcel>& rest : unread) {
      for (; !rest.empty() && rest.front().seat < end; rest = rest.subspan(1))
        all.push_back(rest.front());
    }
    std::erase_if(unread, [](std::span<const Parcel> rest) { return rest.empty(); });
  }
  return all;
}

}  // namespace gridlock::machine
