#include "check/races/shadow.h"

#include <algorithm>
#include <vector>

namespace gridlock::check {

void Line::add_bytes(Bytes& touched, Bytes& written) const {
  const auto add = [&](Record record, u32 begin, u32 end) {
    if (record.empty()) return;
    const Bytes bytes = ~Bytes() >> (kLineBytes - (end - begin)) << begin;
    touched |= bytes;
    if (record.wrote()) written |= bytes;
  };
  if (!has_cells()) {
    for (const Span& span : spans()) {
      if (span.lanes != 0) add(span.record, span.begin, span.end);
    }
    return;
  }
  const u32 size = 1U << cell_shift();
  for (u32 at = 0; at < kLineBytes; at += size) {
    const Cell cell = this->cell(at / size);
    add(cell.write.empty() ? cell.others[0] : cell.write, at, at + size);
  }
}

Line** GlobalShadow::table(u64 key) {
  Line**& table = tables_[key];
  if (table == nullptr) table = arena_.take_zeroed<Line*>(kTablePages);
  return table;
}

Line* GlobalShadow::new_page(u64 key) {
  Line* const page = arena_.take_zeroed<Line>(kPageLines);
  pages_.emplace_back(key, page);
  return page;
}

void GlobalShadow::clear() {
  recent_ = {};
  tables_.clear();
  pages_.clear();
  arena_.clear();
}

bool GlobalShadow::overlap(std::span<const GlobalShadow* const> shadows) {
  std::vector<std::pair<u64, const Line*>> pages;
  for (const GlobalShadow* const shadow : shadows) {
    pages.insert(pages.end(), shadow->pages_.begin(), shadow->pages_.end());
  }
  std::ranges::sort(pages);
  for (auto first = pages.begin(), last = first; first != pages.end(); first = last) {
    last = std::find_if(first, pages.end(), [&](auto& page) { return page.first != first->first; });
    for (u32 index = 0; last - first > 1 && index < kPageLines; ++index) {
      Line::Bytes all_touched, all_written;
      for (auto page = first; page != last; ++page) {
        const Line& line = page->second[index];
        if (line.empty()) continue;
        Line::Bytes touched, written;
        line.add_bytes(touched, written);
        if (((written & all_touched) | (touched & all_written)).any()) return true;
        all_touched |= touched;
        all_written |= written;
      }
    }
  }
  return false;
}

}  // namespace gridlock::check
