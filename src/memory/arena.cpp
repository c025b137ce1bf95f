#include "memory/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>

namespace gridlock::memory {
namespace {

constexpr std::size_t kFirstChunk = std::size_t{16} << 10;
constexpr std::size_t kDoublings = 10;
constexpr std::size_t kChunksKept = kDoublings + 2;  // about 48 MiB

}  // namespace

void Arena::next_chunk(std::size_t bytes) {
  const std::size_t size =
      std::max(std::bit_ceil(bytes), kFirstChunk << std::min(used_chunks_, kDoublings));
  if (used_chunks_ == chunks_.size()) chunks_.emplace_back();
  Pages& chunk = chunks_[used_chunks_++];
  if (chunk.size() < size) {
    chunk = Pages(size);
    // A chunk is filled from end to end, and faults on small pages would lead the profile.
    if (size >= std::size_t{4} << 20) madvise(chunk.data(), size, MADV_HUGEPAGE);
  }
  next_ = chunk.data();
  left_ = chunk.size();
}

void Arena::clear() {
  if (chunks_.size() > kChunksKept) chunks_.resize(kChunksKept);
  used_chunks_ = left_ = 0;
}

}  // namespace gridlock::memory
