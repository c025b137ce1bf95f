#include "device/borrowed_memory.h"

#include <string_view>

#include "device/transfers.h"
#include "host/page_guard.h"

namespace gridlock::device {
namespace {

bool is_mapped(const Place& place, const Extent& extent) {
  return host::PageGuard::is_mapped(place.address, place.address + place.span(extent));
}

std::size_t hash_of_source(const Work& copy) {
  std::size_t hash = 0;
  for (const memory::Touch& touch : borrowed_by(copy)) {
    if (touch.writes) continue;
    for (const auto [begin, end] : touch.ranges) {
      hash = 31 * hash +
             std::hash<std::string_view>()({reinterpret_cast<const char*>(begin), end - begin});
    }
  }
  return hash;
}

}  // namespace

void BorrowedMemory::on_submitted(const Event& work) {
  const Copy& copy = *work->as<Copy>();
  if (work->allocations[1] != nullptr || !is_mapped(copy.from, copy.extent)) return;
  work->source_hash = hash_of_source(*work);
  sources_.emplace(copy.from.address, work);
  longest_ = std::max(longest_, copy.from.span(copy.extent));
}

BorrowedMemory::State BorrowedMemory::take_back(Work& work) {
  const Copy& copy = *work.as<Copy>();
  State state = State::kIntact;
  if (copy.borrows_pageable && !work.only_checked) {
    if ((work.allocations[0] == nullptr && !is_mapped(copy.to, copy.extent)) ||
        (work.allocations[1] == nullptr && !is_mapped(copy.from, copy.extent))) {
      state = State::kUnmapped;
    } else if (work.source_hash && work.released_at == 0 &&
               *work.source_hash != hash_of_source(work)) {
      state = State::kChanged;
    }
  }
  const auto forget_sources = [&](Address begin, Address end, auto test) {
    for (auto next = sources_.lower_bound(begin); next != sources_.end() && next->first < end;) {
      if (!test(*next->second)) {
        ++next;
        continue;
      }
      next->second->source_hash.reset();
      next = sources_.erase(next);
    }
  };
  forget_sources(copy.from.address, copy.from.address + 1,
                 [&](const Work& other) { return &other == &work || other.status.has_ended; });
  if (work.allocations[0] != nullptr) return state;
  // A change that another copy makes is not the host's.
  const Address begin = copy.to.address;
  forget_sources(begin - std::min(begin, longest_), begin + copy.to.span(copy.extent),
                 [&](const Work& other) {
                   const Copy& reader = *other.as<Copy>();
                   return reader.from.address + reader.from.span(reader.extent) > begin;
                 });
  return state;
}

}  // namespace gridlock::device
