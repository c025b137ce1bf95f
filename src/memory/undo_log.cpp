#include "memory/undo_log.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <thread>

#include "memory/kernel_writes.h"

namespace gridlock::memory {
namespace {

// A page's stamp is the round that last saved it, or else these.
constexpr std::uint32_t kBeingSaved = ~std::uint32_t{0};
constexpr std::uint32_t kOnlyLines = 1U << 31;  // with the round

std::uint64_t length_of(const Allocation& allocation, std::uint64_t page) {
  return std::min(UndoLog::kPageBytes, allocation.size - page * UndoLog::kPageBytes);
}

// For a mutex that is held too briefly to be worth sleeping for.
std::unique_lock<std::mutex> lock_soon(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::defer_lock);
  for (int tries = 0; tries < 200; ++tries) {
    if (lock.try_lock()) return lock;
  }
  lock.lock();
  return lock;
}

}  // namespace

// Of a page that was all defined. They are put back last, over whatever else was saved of it.
struct UndoLog::SavedLines {
  static constexpr std::uint32_t kMostWrites = 7;

  // False if the page has had so many writes that it had better be saved whole.
  bool add(std::uint64_t offset) {
    if (writes == kMostWrites) return false;
    ++writes;
    const std::uint64_t line = offset % kPageBytes / kLineBytes;
    if ((mask >> line & 1) != 0) return true;
    lines[count] = line;
    std::memcpy(copies[count], allocation->data + offset_of(count), length_of_line(count));
    ++count;
    mask |= std::uint64_t{1} << line;
    return true;
  }

  void put_back() const {
    for (std::uint32_t i = 0; i < count; ++i) {
      std::memcpy(allocation->data + offset_of(i), copies[i], length_of_line(i));
      allocation->defined.define(offset_of(i), length_of_line(i));
    }
  }

  std::uint64_t offset_of(std::uint32_t i) const {
    return page * kPageBytes + lines[i] * kLineBytes;
  }
  std::uint64_t length_of_line(std::uint32_t i) const {
    return std::min(kLineBytes, allocation->size - offset_of(i));
  }

  Allocation* allocation;
  std::uint64_t page;
  std::uint64_t mask = 0;
  std::uint32_t writes = 0;
  std::uint32_t count = 0;
  std::uint8_t lines[kMostWrites];
  alignas(kLineBytes) std::byte copies[kMostWrites][kLineBytes];
};

void UndoLog::save_page(Allocation& allocation, std::uint64_t offset, bool is_small) {
  const std::uint64_t page = offset / kPageBytes;
  const std::atomic_ref stamp(allocation.saved_in.as<std::uint32_t>()[page]);
  std::uint32_t seen = 0;
  while ((seen = stamp.load(std::memory_order_acquire)) == kBeingSaved ||
         (seen != round_ && !stamp.compare_exchange_strong(seen, kBeingSaved))) {
    std::this_thread::yield();
  }
  if (seen == round_) return;
  try {
    SavedLines*& own = allocation.saved_in.as<SavedLines*>()[stamp_words(allocation.size) + page];
    SavedLines* lines = seen == (round_ | kOnlyLines) ? own : nullptr;
    if (lines == nullptr && is_small && !allocation.host_visible() &&
        allocation.defined.all(page * kPageBytes, length_of(allocation, page))) {
      lines = own = start_lines(allocation, page);
    }
    const bool is_line = lines != nullptr && is_small && lines->add(offset);
    if (!is_line) save_whole(allocation, page, lines != nullptr ? lines->mask : 0);
    stamp.store(is_line ? round_ | kOnlyLines : round_, std::memory_order_release);
  } catch (...) {
    stamp.store(seen);
    throw;
  }
}

UndoLog::SavedLines* UndoLog::start_lines(Allocation& allocation, std::uint64_t page) {
  const std::unique_lock lock = lock_soon(mutex_);
  auto* const lines = new (copies_.take(sizeof(SavedLines))) SavedLines;
  lines->allocation = &allocation;
  lines->page = page;
  return saved_lines_.emplace_back(lines);
}

// Other threads may be writing the lines that are saved already, so those are not read.
void UndoLog::save_whole(Allocation& allocation, std::uint64_t page, std::uint64_t saved_lines) {
  const std::uint64_t offset = page * kPageBytes, length = length_of(allocation, page);
  const std::byte* const data = allocation.data + offset;
  const auto for_each_stretch = [&](auto visit) {
    for (std::uint64_t rest = saved_lines, begin = 0; begin < length; rest &= rest - 1) {
      const std::uint64_t end = std::min(std::countr_zero(rest) * kLineBytes, length);
      if (begin < end) visit(begin, end - begin);
      begin = end + kLineBytes;
    }
  };
  const bool any = allocation.host_visible() || allocation.defined.any(offset, length);
  const bool only_some = any && !allocation.defined.all(offset, length);
  bool copies = allocation.host_visible();
  for_each_stretch([&](std::uint64_t begin, std::uint64_t bytes) {
    static constexpr std::byte kZeros[kPageBytes] = {};
    copies = copies || (any && std::memcmp(data + begin, kZeros, bytes) != 0);
  });
  Saved saved{&allocation, page, any, nullptr, nullptr};
  {
    // Other threads wait for this, but not for the copy.
    const std::unique_lock lock = lock_soon(mutex_);
    if (copies) saved.copy = copies_.take(length);
    if (only_some) saved.defined = copies_.take_zeroed<std::uint64_t>(kPageBytes / 64);
    saved_.push_back(saved);
  }
  if (copies) {
    for_each_stretch([&](std::uint64_t begin, std::uint64_t bytes) {
      std::memcpy(saved.copy + begin, data + begin, bytes);
    });
  }
  if (allocation.host_visible()) KernelWrites(allocation).on_page_saved(page, saved.copy);
  for (std::uint64_t i = 0; only_some && i * 64 < length; ++i) {
    saved.defined[i] = allocation.defined.word(offset / 64 + i);
  }
}

void UndoLog::undo() {
  for (const auto& [allocation, page, was_defined, copy, defined] : saved_) {
    if (allocation->data == nullptr) continue;
    if (allocation->host_visible()) {
      KernelWrites(*allocation).undo(page);
      allocation->defined.define(page * kPageBytes, length_of(*allocation, page));
      continue;
    }
    const std::uint64_t offset = page * kPageBytes, length = length_of(*allocation, page);
    if (copy == nullptr) {
      std::memset(allocation->data + offset, 0, length);
    } else {
      std::memcpy(allocation->data + offset, copy, length);
    }
    if (!was_defined) {
      allocation->defined.undefine(offset, length);
      continue;
    }
    allocation->defined.define(offset, length);
    for (std::uint64_t i = 0; defined != nullptr && i * 64 < length; ++i) {
      allocation->defined.restore_word(offset / 64 + i, defined[i]);
    }
  }
  for (const SavedLines* const lines : saved_lines_) {
    if (lines->allocation->data != nullptr) lines->put_back();
  }
}

bool UndoLog::holds_host_memory() const {
  return std::ranges::any_of(saved_,
                             [](const Saved& saved) { return saved.allocation->host_visible(); });
}

void UndoLog::commit() {
  for (const Saved& saved : saved_) {
    if (saved.allocation->data == nullptr) continue;
    saved.allocation->defined.settle();
    if (saved.allocation->host_visible()) KernelWrites(*saved.allocation).forget(saved.page);
  }
  for (const SavedLines* const lines : saved_lines_) {
    if (lines->allocation->data != nullptr) lines->allocation->defined.settle();
  }
  saved_.clear();
  saved_lines_.clear();
  copies_.clear();
  ++round_;
}

}  // namespace gridlock::memory
