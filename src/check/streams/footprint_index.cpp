#include "check/streams/footprint_index.h"

#include <algorithm>
#include <bit>

namespace gridlock::check {
namespace {

using memory::Range;

// Ranges that follow no pattern lie in one endless row.
constexpr u64 kOneRow = u64{1} << 62;
constexpr std::size_t kShortestSeries = 8;
// Of one allocation. Each costs a search for every range of a footprint with another pitch.
constexpr std::size_t kMostPitches = 4;

u64 length_of(const Range& range) { return range.end - range.begin; }

u64 pitch_of(std::span<const Range> series) {
  return series.size() < kShortestSeries ? kOneRow : series[1].begin - series[0].begin;
}

// Cuts rising ranges into series: ranges of one length, evenly spaced.
template <class Visit>
void for_each_series(std::span<const Range> ranges, Visit visit) {
  while (!ranges.empty()) {
    std::size_t count = 1;
    while (count < ranges.size() && length_of(ranges[count]) == length_of(ranges[0]) &&
           ranges[count].begin - ranges[count - 1].begin == ranges[1].begin - ranges[0].begin)
      ++count;
    if (count < kShortestSeries) count = 1;  // a series may start at the next
    visit(ranges.first(count));
    ranges = ranges.subspan(count);
  }
}

}  // namespace

template <class Visit>
void FootprintIndex::for_each_rectangle(std::span<const Range> series, u64 pitch, Visit visit) {
  const std::size_t together = pitch_of(series) == pitch ? series.size() : 1;
  for (std::size_t i = 0; i < series.size(); i += together) {
    // The rest of a row, whole rows, and the start of one.
    for (u64 at = series[i].begin, end = series[i].end; at < end;) {
      const u64 row = at / pitch, column = at % pitch, width = std::min(end - at, pitch - column);
      const u64 height = width == pitch ? (end - at) / pitch : 1;
      visit(Rectangle{{row, row + height + together - 1}, {column, column + width}});
      at += height * width;
    }
  }
}

auto FootprintIndex::Rectangles::size_of(const Rectangle& rectangle) -> Size {
  return {std::bit_width(length_of(rectangle.rows)), std::bit_width(length_of(rectangle.columns))};
}

auto FootprintIndex::Rectangles::entry_of(const Rectangle& rectangle, u64 number) -> Entry {
  const auto& [rows, columns] = rectangle;
  return {rows.begin >> size_of(rectangle).first,
          columns.begin,
          columns.end,
          rows.begin,
          rows.end,
          number};
}

bool FootprintIndex::Rectangles::add(const Rectangle& rectangle, u64 number) {
  return by_size_[size_of(rectangle)].insert(entry_of(rectangle, number)).second;
}

bool FootprintIndex::Rectangles::remove(const Rectangle& rectangle, u64 number) {
  return by_size_[size_of(rectangle)].erase(entry_of(rectangle, number)) != 0;
}

void FootprintIndex::Rectangles::find(const Rectangle& wanted, std::vector<u64>& numbers) const {
  const auto earliest = [](const Range& range, u32 bits) {
    return range.begin - std::min(range.begin, (u64{1} << bits) - 1);
  };
  for (const auto& [size, entries] : by_size_) {
    const auto [height, width] = size;
    const u64 first_column = earliest(wanted.columns, width);
    const u64 last_band = (wanted.rows.end - 1) >> height;
    auto next =
        entries.lower_bound({earliest(wanted.rows, height) >> height, first_column, 0, 0, 0, 0});
    while (next != entries.end() && std::get<0>(*next) <= last_band) {
      const auto [band, left, right, top, bottom, number] = *next;
      if (left < first_column) {
        next = entries.lower_bound({band, first_column, 0, 0, 0, 0});
      } else if (left >= wanted.columns.end) {
        if (band == last_band) break;
        next = entries.lower_bound({band + 1, first_column, 0, 0, 0, 0});
      } else {
        if (right > wanted.columns.begin && top < wanted.rows.end && bottom > wanted.rows.begin)
          numbers.push_back(number);
        ++next;
      }
    }
  }
}

FootprintIndex::Use FootprintIndex::use_of(const memory::Touch& touch, u32 device) {
  return {touch.writes, touch.strong ? std::optional(device) : std::nullopt, touch.system_wide};
}

template <class Visit>
void FootprintIndex::place(const memory::Touch& touch, u32 device, Visit visit) {
  ByPitch& all = touched_[touch.allocation][use_of(touch, device)];
  for_each_series(touch.ranges, [&](std::span<const Range> series) {
    const bool has_room = all.size() < kMostPitches || all.contains(pitch_of(series));
    const u64 pitch = has_room ? pitch_of(series) : kOneRow;
    Rectangles& rectangles = all[pitch];
    for_each_rectangle(series, pitch, [&](const Rectangle& own) { visit(rectangles, own); });
  });
}

void FootprintIndex::add(u64 number, const memory::Touch& touch, u32 device) {
  place(touch, device, [&](Rectangles& all, const Rectangle& own) {
    if (all.add(own, number)) ++entries_;
  });
}

void FootprintIndex::remove(u64 number, const memory::Touch& touch, u32 device) {
  place(touch, device, [&](Rectangles& all, const Rectangle& own) {
    if (all.remove(own, number)) --entries_;
  });
}

std::vector<u64> FootprintIndex::rivals_of(const memory::Footprint& footprint, u32 device,
                                           bool has_waited) const {
  std::vector<u64> numbers;
  const auto look_among = [&](const ByPitch& all, const memory::Touch& touch) {
    for_each_series(touch.ranges, [&](std::span<const Range> series) {
      for (const auto& by_pitch : all) {
        for_each_rectangle(series, by_pitch.first,
                           [&](const Rectangle& wanted) { by_pitch.second.find(wanted, numbers); });
      }
    });
  };
  for (const memory::Touch& touch : footprint) {
    const auto uses = touched_.find(touch.allocation);
    if (uses == touched_.end()) continue;
    for (const auto& [use, all] : uses->second) {
      const bool is_rival = touch.strong && use.strong_on == device
                                ? use.writes && (touch.observes || (touch.uses_value && has_waited))
                                : use.writes || touch.writes;
      if (is_rival) look_among(all, touch);
    }
  }
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

}  // namespace gridlock::check
