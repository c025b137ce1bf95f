#include "base/pages.h"

#include <sys/mman.h>

#include <cstdint>
#include <new>
#include <utility>

namespace gridlock {
namespace {

// Below this, a mapping of its own would waste time and the process's quota of mappings.
constexpr std::size_t kMappedFrom = std::size_t{256} << 10;
// Faults on small pages would lead the profile. Still larger ranges may be touched only sparsely.
constexpr std::size_t kHugeUpTo = std::size_t{256} << 20;
constexpr std::size_t kAlignment = 64;

}  // namespace

Pages::Pages(std::size_t size) : size_(size) {
  if (size < kMappedFrom) {
    // Aligned allocations fragment the C library's heap, and take many times as long.
    auto* const block = new std::byte[size + kAlignment]{};
    const std::size_t skipped = kAlignment - reinterpret_cast<std::uintptr_t>(block) % kAlignment;
    data_ = block + skipped;
    data_[-1] = static_cast<std::byte>(skipped);
    return;
  }
  void* const mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  if (size >= kHugeBytes && size <= kHugeUpTo) madvise(mapping, size, MADV_HUGEPAGE);
  data_ = static_cast<std::byte*>(mapping);
}

Pages::Pages(Pages&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}

Pages& Pages::operator=(Pages&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

void Pages::discard(std::size_t offset, std::size_t size) {
  madvise(data_ + offset, size, MADV_DONTNEED);
}

Pages::~Pages() {
  if (size_ >= kMappedFrom) {
    munmap(data_, size_);
  } else if (data_ != nullptr) {
    delete[](data_ - static_cast<std::size_t>(data_[-1]));
  }
}

}  // namespace gridlock
