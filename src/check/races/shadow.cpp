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
  const std::lock_guard lock(holder_->mutex_);
  Line**& table = holder_->tables_[key];
  if (table == nullptr) table = arena_.take_zeroed<Line*>(kTablePages);
  return table;
}

Line* GlobalShadow::new_page(u64 key, Line*& entry) {
  Line* const page = arena_.take_zeroed<Line>(kPageLines);
  if (Line* other = nullptr; !std::atomic_ref(entry).compare_exchange_strong(other, page))
    return other;
  pages_.emplace_back(key, page);
  return page;
}

Cell* GlobalShadow::cells_for(Line& line, u8 shift) {
  // A line that is still in use would only get its cells back.
  constexpr std::size_t kRecentLines = 4096;
  const u32 count = kLineBytes >> shift;
  std::deque<Line*>& lines = with_cells_[shift];
  lines.push_back(&line);
  if (lines.size() <= kRecentLines) return arena_.take_zeroed<Cell>(count);
  Line& old = *lines.front();
  lines.pop_front();
  const auto has_one_plain_write = [](const Cell& cell) {
    return cell.others[0].empty() && cell.others[1].empty() && !cell.write.strong() &&
           !cell.write.async();
  };
  if (&old == &line || old.is_thin() || old.cell_shift() != shift ||
      !std::all_of(old.cells(), old.cells() + count, has_one_plain_write))
    return arena_.take_zeroed<Cell>(count);
  Cell* const cells = old.cells();
  std::transform(cells, cells + count, old.use_cells(shift, arena_.take_zeroed<Record>(count)),
                 [](const Cell& cell) { return cell.write; });
  return static_cast<Cell*>(std::memset(cells, 0, count * sizeof(Cell)));
}

void GlobalShadow::clear() {
  for (std::deque<Line*>& lines : with_cells_) lines.clear();
  holder_ = this;
  recent_ = {};
  tables_.clear();
  pages_.clear();
  arena_.clear();
}

bool GlobalShadow::overlap(std::span<const GlobalShadow* const> shadows, u32 part, u32 parts) {
  std::vector<std::pair<u64, const Line*>> pages;
  for (const GlobalShadow* const shadow : shadows) {
    std::ranges::copy_if(shadow->pages_, std::back_inserter(pages), [&](const auto& page) {
      return static_cast<u32>(page.first) % parts == part;
    });
  }
  std::ranges::sort(pages);
  for (auto first = pages.begin(), last = first; first != pages.end(); first = last) {
    last = std::find_if(first, pages.end(), [&](auto& page) { return page.first != first->first; });
    for (u32 index = 0; last - first > 1 && index < kPageLines; ++index) {
      const auto is_used = [&](const auto& page) { return !page.second[index].empty(); };
      if (std::count_if(first, last, is_used) < 2) continue;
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
