#include "base/arena.h"

#include <algorithm>
#include <bit>

namespace gridlock {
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
  if (chunk.size() < size) chunk = Pages(size);
  next_ = chunk.data();
  left_ = chunk.size();
}

void Arena::clear() {
  if (chunks_.size() > kChunksKept) chunks_.resize(kChunksKept);
  used_chunks_ = left_ = 0;
}

}  // namespace gridlock
