#include "device/host_arena.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

namespace gridlock::device {
namespace {

// Blocks are multiples of this, and this far apart: no page is larger, and overruns hit nothing.
constexpr std::uint64_t kGranule = 64 << 10;

}  // namespace

HostArena::~HostArena() {
  if (base_ == 0) return;
  munmap(reinterpret_cast<void*>(base_), kSpan);
  munmap(alias_, kSpan);
}

void HostArena::map() {
  // A file would count against `ulimit -f`. From a size of 0, mremap makes a second view.
  void* const program =
      mmap(reinterpret_cast<void*>(preferred_base_), kSpan, PROT_READ | PROT_WRITE,
           MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  void* const alias =
      program == MAP_FAILED ? MAP_FAILED : mremap(program, 0, kSpan, MREMAP_MAYMOVE);
  if (alias == MAP_FAILED) {
    if (program != MAP_FAILED) munmap(program, kSpan);
    throw std::bad_alloc();
  }
  // A core dump would read every page of both views into memory.
  madvise(program, kSpan, MADV_DONTDUMP);
  madvise(alias, kSpan, MADV_DONTDUMP);
  base_ = reinterpret_cast<memory::Address>(program);
  next_ = base_ + kGranule;
  alias_ = static_cast<std::byte*>(alias);
}

memory::Address HostArena::allocate(std::uint64_t size) {
  if (size > kSpan / 2) throw std::bad_alloc();
  if (base_ == 0) map();
  const std::uint64_t length = (size + kGranule - 1) / kGranule * kGranule;
  for (int wraps = 0; wraps < 2;) {
    const memory::Address end = next_ + length;
    const auto taken = blocks_.lower_bound(next_);
    if (end + kGranule > base_ + kSpan) {
      next_ = base_ + kGranule;
      ++wraps;
    } else if (taken != blocks_.end() && taken->first < end + kGranule) {
      next_ = taken->second + kGranule;
    } else {
      blocks_[next_] = end;
      next_ = end + kGranule;
      return end - length;
    }
  }
  throw std::bad_alloc();
}

void HostArena::renew_view() const {
  mremap(alias_, 0, kSpan, MREMAP_MAYMOVE | MREMAP_FIXED, reinterpret_cast<void*>(base_));
}

void HostArena::release(memory::Address address) {
  madvise(device_view(address), blocks_.at(address) - address, MADV_REMOVE);
  blocks_.erase(address);
}

}  // namespace gridlock::device
