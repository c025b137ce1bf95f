#include "device/watched_memory.h"

#include <algorithm>

namespace gridlock::device {
namespace {

using memory::Address;
using memory::Allocation;
using memory::Range;

// Each protected range is a mapping, of which a process has few.
constexpr std::size_t kMostRangesPerTouch = 64;
// Each instruction is compared with them all.
constexpr std::size_t kMostSteppedRanges = 256;

}  // namespace

void WatchedMemory::arm() {
  was_armed_ = true;
  if (guard_.empty() && stepped_.empty()) arm_();
}

void WatchedMemory::note_stack() {
  const Range stack = host::own_stack();
  stacks_[stack.end] = stack.begin;
}

// Those of the addresses that can be protected. Pageable memory has no bounds but its ranges'.
Range WatchedMemory::whole_pages(const Allocation& allocation, Range addresses) const {
  if (memory_.is_in_arena(addresses.begin)) return addresses;
  const auto stack = stacks_.upper_bound(addresses.begin);
  const Range own = allocation.address == 0
                        ? addresses
                        : Range{allocation.address, allocation.address + allocation.size};
  const std::uint64_t page = host::PageGuard::page_size();
  const Range inner{std::max(addresses.begin, (own.begin + page - 1) / page * page),
                    std::min(addresses.end, own.end / page * page)};
  const bool is_on_stack = stack != stacks_.end() && stack->second <= addresses.begin;
  return is_on_stack || inner.begin >= inner.end ? Range{addresses.end, addresses.end} : inner;
}

bool WatchedMemory::can_guard(const Allocation& allocation, Range range) const {
  const Range inner =
      whole_pages(allocation, {allocation.address + range.begin, allocation.address + range.end});
  return inner.end - inner.begin == range.end - range.begin;
}

void WatchedMemory::step_over(Address begin, Address end, bool reads_too) {
  const auto covers = [&](const host::SteppedRange& other) {
    return other.begin <= begin && end <= other.end && (other.reads_too || !reads_too);
  };
  if (begin == end || stepped_.size() == kMostSteppedRanges ||
      std::ranges::any_of(stepped_, covers))
    return;
  stepped_.push_back({begin, end, reads_too});
  has_stepped_ = true;
}

void WatchedMemory::add(const Allocation& allocation, Range range, bool reads_too) {
  arm();
  const Range all{allocation.address + range.begin, allocation.address + range.end};
  // A pageable source may be read-only, or a mapped file. Its hash stands in for the guard.
  if (allocation.address == 0 && !reads_too) return step_over(all.begin, all.end, false);
  const Range inner = whole_pages(allocation, all);
  step_over(all.begin, inner.begin, reads_too);
  step_over(inner.end, all.end, reads_too);
  if (inner.begin == inner.end) return;
  if (reads_too) {
    guard_.forbid_access(inner.begin, inner.end);
  } else {
    guard_.forbid_writes(inner.begin, inner.end);
  }
}

void WatchedMemory::add(const memory::Footprint& footprint) {
  for (const memory::Touch& touch : footprint) {
    const Allocation& allocation = *touch.allocation;
    if (!allocation.host_visible() || allocation.freed) continue;
    if (touch.ranges.size() > kMostRangesPerTouch && allocation.address != 0) {
      add(allocation, {touch.ranges.front().begin, touch.ranges.back().end}, touch.writes);
      continue;
    }
    const std::size_t count = std::min(touch.ranges.size(), kMostSteppedRanges);
    for (const Range& range : std::span(touch.ranges).first(count))
      add(allocation, range, touch.writes);
  }
}

void WatchedMemory::add_all_managed() {
  const HostArena& managed = memory_.managed();
  if (managed.empty()) return;
  arm();
  guard_.forbid_access(managed.begin(), managed.end());
}

void WatchedMemory::replace(const std::function<void()>& add_all) {
  // Touching a page again costs about as much as protecting it so often.
  constexpr std::uint64_t kClearingsPerView = 32, kLargeArena = 32 << 20;
  const bool had_guards = !guard_.empty();
  if (had_guards) ++clearings_;
  stepped_.clear();
  has_stepped_ = false;
  guard_.replace(add_all);
  const HostArena& managed = memory_.managed();
  if (had_guards && guard_.empty() && !managed.empty() &&
      managed.end() - managed.begin() >= kLargeArena &&
      clearings_ >= renewed_at_ + kClearingsPerView) {
    managed.renew_view();
    renewed_at_ = clearings_;
  }
}

}  // namespace gridlock::device
