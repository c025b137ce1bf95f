#include "check/streams/footprint_index.h"

#include <algorithm>
#include <bit>

namespace gridlock::check {

void FootprintIndex::add(u64 number, const memory::Footprint& footprint) {
  for (const memory::Touch& touch : footprint) {
    Ranges& all = touched_[{touch.allocation, touch.writes}];
    for (const auto [begin, end] : touch.ranges)
      all[std::bit_width(end - begin)].emplace(begin, end, number);
    ranges_ += touch.ranges.size();
  }
}

std::vector<u64> FootprintIndex::conflicting_with(const memory::Footprint& footprint) const {
  std::vector<u64> numbers;
  const auto look_among = [&](const memory::Touch& touch, bool written) {
    const auto all = touched_.find({touch.allocation, written});
    if (all == touched_.end()) return;
    for (const auto& [width, entries] : all->second) {
      const u64 longest = (u64{1} << width) - 1;
      for (const auto [begin, end] : touch.ranges) {
        for (auto next = entries.lower_bound({begin - std::min(begin, longest), 0, 0});
             next != entries.end() && std::get<0>(*next) < end; ++next) {
          if (std::get<1>(*next) > begin) numbers.push_back(std::get<2>(*next));
        }
      }
    }
  };
  for (const memory::Touch& touch : footprint) {
    look_among(touch, true);
    if (touch.writes) look_among(touch, false);
  }
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

}  // namespace gridlock::check
