#include "base/arena.h"

#include <algorithm>
#include <bit>

namespace gridlock {
namespace {

constexpr std::size_t kFirstChunk = std::size_t{16} << 10;
constexpr std::size_t kSmallChunks = 5;
constexpr std::size_t kLargestChunk = std::size_t{16} << 20;
constexpr std::size_t kChunksKept = kSmallChunks + 5;  // about 46 MiB

// Each is twice the last, but they soon leap to a huge page, which takes one fault.
std::size_t chunk_size(std::size_t index) {
  if (index < kSmallChunks) return kFirstChunk << index;
  return index < kChunksKept ? std::min(Pages::kHugeBytes << (index - kSmallChunks), kLargestChunk)
                             : kLargestChunk;
}

}  // namespace

void Arena::next_chunk(std::size_t bytes) {
  const std::size_t size = std::max(std::bit_ceil(bytes), chunk_size(used_chunks_));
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
