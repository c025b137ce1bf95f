#include "check/streams/host_history.h"

#include <algorithm>
#include <ranges>

namespace gridlock::check {
namespace {

constexpr memory::Address kWordBytes = 4;

auto words_of(memory::Range addresses) {
  return std::views::iota(addresses.begin / kWordBytes, (addresses.end - 1) / kWordBytes + 1);
}

}  // namespace

void HostHistory::tick(bool writes) {
  ++clock_.now;
  if (writes) clock_.last_write = clock_.now;
}

void HostHistory::add_read(memory::Range addresses) {
  for (const memory::Address word : words_of(addresses)) {
    std::vector<Time>& times = reads_[word];
    // Of a poll, only the last read matters.
    if (!times.empty() && times.back() + 1 == clock_.now) times.pop_back();
    times.push_back(clock_.now);
  }
}

void HostHistory::add_write(memory::Range addresses) {
  for (const memory::Address word : words_of(addresses)) writes_[word].push_back(clock_.now);
}

void HostHistory::forget_accesses() {
  // clear() would go through all the buckets that the tables ever had.
  reads_ = TimesByWord();
  writes_ = TimesByWord();
}

HostHistory::Time HostHistory::last_read_before(memory::Address flag, Time time) const {
  const auto found = reads_.find(flag / kWordBytes);
  if (found == reads_.end()) return time - 1;
  const std::vector<Time>& times = found->second;
  const auto next = std::ranges::lower_bound(times, time);
  // The access may itself be part of a poll, whose earlier reads were dropped.
  return next == times.begin() ? time - 1 : *std::prev(next);
}

HostHistory::Time HostHistory::first_write_after(memory::Address flag, Time time) const {
  const auto found = writes_.find(flag / kWordBytes);
  if (found == writes_.end()) return time;
  const auto next = std::ranges::upper_bound(found->second, time);
  return next == found->second.end() ? time : *next;
}

}  // namespace gridlock::check
