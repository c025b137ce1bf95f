#include "check/streams/overlap.h"

#include <algorithm>
#include <utility>

namespace gridlock::check {

using memory::Range;
using memory::Touch;

std::optional<Range> first_overlap(std::span<const Range> a, std::span<const Range> b) {
  while (!a.empty() && !b.empty()) {
    if (a.front().begin > b.front().begin) std::swap(a, b);
    const Range next = b.front();
    if (a.front().end > next.begin) return Range{next.begin, std::min(a.front().end, next.end)};
    // Columns of one matrix alternate, so the very next range is tried before a search.
    const auto is_before = [&](const Range& range) { return range.end <= next.begin; };
    a = a.subspan(1);
    if (!a.empty() && is_before(a.front()))
      a = {std::partition_point(a.begin(), a.end(), is_before), a.end()};
  }
  return std::nullopt;
}

std::optional<Range> conflicting_bytes(const Touch& a, const Touch& b) {
  if (a.allocation != b.allocation || (!a.writes && !b.writes)) return std::nullopt;
  return first_overlap(a.ranges, b.ranges);
}

std::span<const memory::Address> flags_within(std::span<const memory::Address> flags,
                                              Range addresses) {
  return {std::ranges::lower_bound(flags, addresses.begin),
          std::ranges::lower_bound(flags, addresses.end)};
}

void sort_and_merge(std::vector<memory::Range>& ranges, u64 size) {
  if (!std::ranges::is_sorted(ranges, {}, &Range::begin))
    std::ranges::sort(ranges, {}, &Range::begin);
  std::size_t count = 0;
  for (memory::Range range : ranges) {
    range.end = std::min(range.end, size);
    if (count > 0 && range.begin <= ranges[count - 1].end) {
      ranges[count - 1].end = std::max(ranges[count - 1].end, range.end);
    } else {
      ranges[count++] = range;
    }
  }
  ranges.resize(count);
}

}  // namespace gridlock::check
