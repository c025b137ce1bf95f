#include "memory/undo_log.h"

#include <algorithm>
#include <cstring>
#include <thread>

#include "memory/kernel_writes.h"

namespace gridlock::memory {
namespace {

constexpr std::uint32_t kBeingSaved = ~std::uint32_t{0};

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

void UndoLog::save_page(Allocation& allocation, std::uint64_t page) {
  const std::atomic_ref stamp(allocation.saved_in.as<std::uint32_t>()[page]);
  for (std::uint32_t seen = 0; (seen = stamp.load(std::memory_order_acquire)) != round_;) {
    if (seen == kBeingSaved || !stamp.compare_exchange_weak(seen, kBeingSaved)) {
      std::this_thread::yield();
      continue;
    }
    const std::uint64_t offset = page * kPageBytes, length = length_of(allocation, page);
    const bool any = allocation.host_visible() || allocation.defined.any(offset, length);
    const bool only_some = any && !allocation.defined.all(offset, length);
    static constexpr std::byte kZeros[kPageBytes] = {};
    const bool copies = allocation.host_visible() ||
                        (any && std::memcmp(allocation.data + offset, kZeros, length) != 0);
    Saved saved{&allocation, page, any, nullptr, nullptr};
    try {
      // Other threads wait for this, but not for the copy.
      const std::unique_lock lock = lock_soon(mutex_);
      if (copies) saved.copy = copies_.take(length);
      if (only_some) saved.defined = copies_.take_zeroed<std::uint64_t>(kPageBytes / 64);
      saved_.push_back(saved);
    } catch (...) {
      stamp.store(seen);
      throw;
    }
    if (copies) std::memcpy(saved.copy, allocation.data + offset, length);
    if (allocation.host_visible()) KernelWrites(allocation).on_page_saved(page, saved.copy);
    for (std::uint64_t i = 0; only_some && i * 64 < length; ++i) {
      saved.defined[i] = allocation.defined.word(offset / 64 + i);
    }
    stamp.store(round_, std::memory_order_release);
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
  saved_.clear();
  copies_.clear();
  ++round_;
}

}  // namespace gridlock::memory
