#include "memory/kernel_writes.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

#include "memory/undo_log.h"

namespace gridlock::memory {
namespace {

using std::uint64_t;

constexpr uint64_t kPageBytes = UndoLog::kPageBytes;
constexpr uint64_t kPageWords = kPageBytes / 64;

uint64_t bit_words(uint64_t size) { return size / 64 + 1; }

// Of 64 bytes, those whose bits are set.
void copy_marked(std::byte* to, const std::byte* from, uint64_t bits) {
  while (bits != 0) {
    const int begin = std::countr_zero(bits), end = begin + std::countr_one(bits >> begin);
    std::memcpy(to + begin, from + begin, end - begin);
    bits = end == 64 ? 0 : bits >> end << end;
  }
}

}  // namespace

std::size_t KernelWrites::bytes_needed(uint64_t size, bool host_visible) {
  return (UndoLog::stamp_words(size) + UndoLog::pages_of(size) +
          (host_visible ? bit_words(size) : 0)) *
         sizeof(uint64_t);
}

KernelWrites::KernelWrites(const Allocation& allocation)
    : allocation_(allocation),
      copies_(allocation.saved_in.as<std::byte*>() + UndoLog::stamp_words(allocation.size)),
      bits_(allocation.saved_in.as<uint64_t>() + UndoLog::stamp_words(allocation.size) +
            UndoLog::pages_of(allocation.size)) {}

void KernelWrites::mark(uint64_t offset, uint64_t end, bool is_alone) const {
  end = std::min(end, allocation_.size);
  for (uint64_t count = 0; offset < end; offset += count) {
    count = std::min(end - offset, 64 - offset % 64);
    const std::atomic_ref word(bits_[offset / 64]);
    const uint64_t marked = word.load(std::memory_order_relaxed);
    const uint64_t fresh = ~uint64_t{0} >> (64 - count) << offset % 64 & ~marked;
    if (fresh == 0) continue;
    if (!is_alone) {
      word.fetch_or(fresh, std::memory_order_relaxed);
      continue;
    }
    word.store(marked | fresh, std::memory_order_relaxed);
    const uint64_t first = offset / 64 * 64;
    copy_marked(copies_[first / kPageBytes] + first % kPageBytes, allocation_.data + first, fresh);
  }
}

void KernelWrites::undo(uint64_t page) const {
  const uint64_t end = std::min((page + 1) * kPageWords, bit_words(allocation_.size));
  for (uint64_t word = page * kPageWords; word < end; ++word) {
    if (bits_[word] == 0) continue;
    copy_marked(allocation_.data + word * 64, copies_[page] + word % kPageWords * 64, bits_[word]);
  }
  forget(page);
}

void KernelWrites::forget(uint64_t page) const {
  std::fill(bits_ + page * kPageWords,
            bits_ + std::min((page + 1) * kPageWords, bit_words(allocation_.size)), 0);
}

}  // namespace gridlock::memory
