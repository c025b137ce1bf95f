#include "run/written_bytes.h"

#include <algorithm>
#include <vector>

#include "base/vectorized.h"

namespace gridlock::run {

u64 WrittenBytes::Page::bytes_at(u64 index) const {
  if (shift == 0) return bits[index];
  u64 bytes = 0;
  for (const u32 word : isa::lanes_of(bits[index / 4] >> index % 4 * 16 & 0xFFFF))
    bytes |= u64{0xF} << 4 * word;
  return bytes;
}

void WrittenBytes::clear() {
  for (const auto& [number, page] : pages_) recent_[number % recent_.size()] = {};
  pages_.clear();
  arena_.clear();
}

const WrittenBytes::Page& WrittenBytes::find(u64 number, u32 shift) {
  Page& page = pages_[number];
  if (page.bits == nullptr || page.shift > shift) {
    Page finer{number, nullptr, shift};
    finer.bits = arena_.take_zeroed<u64>(finer.words());
    for (u64 i = 0; page.bits != nullptr && i < finer.words(); ++i)
      finer.bits[i] = page.bytes_at(i);
    page = finer;
  }
  return recent_[number % recent_.size()] = page;
}

GRIDLOCK_VECTORIZED bool WrittenBytes::add(const machine::Access& store) {
  const u64 base = store.allocation->address + store.base;
  const u32 size = store.size, shift = size < 4 ? 0 : kWordShift;
  u64 again = store.repeats;
  // Marks as much as one word of bits holds, and gives its length.
  const auto mark = [&](u64 address, u64 length) __attribute__((always_inline)) {
    const Page& page = page_for(address, shift);
    const u64 first = address % kPageBytes >> page.shift;
    const u64 count = std::min(length >> page.shift, 64 - first % 64);
    const u64 own = ~u64{0} >> (64 - count) << first % 64;
    again |= page.bits[first / 64] & own;
    page.bits[first / 64] |= own;
    return count << page.shift;
  };
  if (store.is_scattered()) {
    for (const u32 lane : isa::lanes_of(store.lanes)) mark(base + store.offsets[lane], size);
    return again == 0;
  }
  store.for_each_range([&](u64 offset, u64 length) {
    for (u64 at = store.allocation->address + offset, end = at + length; at < end;)
      at += mark(at, end - at);
  });
  return again == 0;
}

bool WrittenBytes::overlap(std::span<const WrittenBytes* const> all, u32 part, u32 parts) {
  std::vector<Page> pages;
  for (const WrittenBytes* const one : all) {
    for (const auto& [number, page] : one->pages_) {
      if (static_cast<u32>(number) % parts == part) pages.push_back(page);
    }
  }
  std::ranges::sort(pages, {}, [](const Page& page) { return std::pair(page.number, page.shift); });
  u64 twice = 0;
  for (auto first = pages.begin(), last = first; first != pages.end(); first = last) {
    last = std::find_if(first, pages.end(),
                        [&](const Page& page) { return page.number != first->number; });
    if (last - first == 1) continue;
    std::array<u64, kPageBytes / 64> seen{};
    for (const Page& page : std::span(first, last)) {
      for (u64 i = 0; i < first->words(); ++i) {
        const u64 own = page.shift == first->shift ? page.bits[i] : page.bytes_at(i);
        twice |= seen[i] & own;
        seen[i] |= own;
      }
    }
  }
  return twice != 0;
}

}  // namespace gridlock::run
