#include "host/page_guard.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <iterator>
#include <utility>

namespace gridlock::host {
namespace {

using memory::Address;
using Intervals = std::map<Address, Address>;

Address round_down(Address address) { return address & ~(PageGuard::page_size() - 1); }
Address round_up(Address address) { return round_down(address + PageGuard::page_size() - 1); }

void protect(Address begin, Address end, int protection) {
  mprotect(reinterpret_cast<void*>(begin), end - begin, protection);
}

// The first interval that reaches `address`.
Intervals::const_iterator reaching(const Intervals& intervals, Address address) {
  const auto after = intervals.upper_bound(address);
  return after != intervals.begin() && std::prev(after)->second >= address ? std::prev(after)
                                                                           : after;
}

// False if the range was in it already.
bool add(Intervals& intervals, Address begin, Address end) {
  auto next = reaching(intervals, begin);
  if (next != intervals.end() && next->first <= begin && end <= next->second) return false;
  for (; next != intervals.end() && next->first <= end; next = intervals.erase(next)) {
    begin = std::min(begin, next->first);
    end = std::max(end, next->second);
  }
  intervals[begin] = end;
  return true;
}

template <class Visit>
void for_each_within(const Intervals& intervals, Address begin, Address end, Visit visit) {
  for (auto next = reaching(intervals, begin + 1); next != intervals.end() && next->first < end;
       ++next) {
    visit(std::max(begin, next->first), std::min(end, next->second));
  }
}

void protect_within(const Intervals& intervals, Address begin, Address end, int protection) {
  for_each_within(intervals, begin, end,
                  [&](Address from, Address to) { protect(from, to, protection); });
}

void protect_outside(const Intervals& intervals, Address begin, Address end, int protection) {
  for_each_within(intervals, begin, end, [&](Address from, Address to) {
    if (begin < from) protect(begin, from, protection);
    begin = to;
  });
  if (begin < end) protect(begin, end, protection);
}

bool overlaps(const Intervals& intervals, Address begin, Address end) {
  const auto next = reaching(intervals, begin + 1);
  return next != intervals.end() && next->first < end;
}

}  // namespace

std::uint64_t PageGuard::page_size() { return static_cast<std::uint64_t>(getpagesize()); }

void PageGuard::forbid_writes(Address begin, Address end) {
  if (add(unwritable_, round_down(begin), round_up(end)) && !replaced_) close(begin, end);
}

void PageGuard::forbid_access(Address begin, Address end) {
  if (!add(unreadable_, round_down(begin), round_up(end))) return;
  add(unwritable_, round_down(begin), round_up(end));
  if (!replaced_) protect(round_down(begin), round_up(end), PROT_NONE);
}

void PageGuard::allow_all() {
  replace([] {});
}

void PageGuard::replace(const std::function<void()>& forbid) {
  replaced_ = std::exchange(unwritable_, {});
  unreadable_.clear();
  forbid();
  for (const auto& [begin, end] : unwritable_) close(begin, end);
  for (const auto& [begin, end] : *replaced_) {
    protect_outside(unwritable_, begin, end, PROT_READ | PROT_WRITE);
  }
  replaced_.reset();
}

bool PageGuard::guards(Address begin, Address end) const {
  return overlaps(unwritable_, begin, end) || (replaced_ && overlaps(*replaced_, begin, end));
}

void PageGuard::open(Address begin, Address end) {
  protect(round_down(begin), round_up(end), PROT_READ | PROT_WRITE);
}

void PageGuard::lift(Address begin, Address end) const {
  protect_within(unwritable_, round_down(begin), round_up(end), PROT_READ | PROT_WRITE);
}

bool PageGuard::is_mapped(Address begin, Address end) {
  return msync(reinterpret_cast<void*>(round_down(begin)), round_up(end) - round_down(begin),
               MS_ASYNC) == 0 ||
         errno != ENOMEM;
}

void PageGuard::close(Address begin, Address end) const {
  for_each_within(unwritable_, round_down(begin), round_up(end), [&](Address from, Address to) {
    protect_outside(unreadable_, from, to, PROT_READ);
  });
  protect_within(unreadable_, round_down(begin), round_up(end), PROT_NONE);
}

}  // namespace gridlock::host
