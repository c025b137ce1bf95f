#include "memory/defined_bytes.h"

#include <utility>
#include <vector>

namespace gridlock::memory {

DefinedBytes::DefinedBytes(std::uint64_t size) : bits_((size / 64 + 1) * 8), size_(size) {}

void DefinedBytes::extend_prefix() {
  while (prefix_ + 64 <= size_ && word(prefix_ / 64) == ~std::uint64_t{0}) prefix_ += 64;
  complete_ = size_ - prefix_ < 64 && all(prefix_, size_ - prefix_);
}

void DefinedBytes::reopen(std::uint64_t offset) {
  complete_ = false;
  prefix_ = std::min(prefix_, offset / 64 * 64);
}

void DefinedBytes::undefine(std::uint64_t offset, std::uint64_t length) {
  if (length == 0) return;
  reopen(offset);
  for_words(offset, length, [](Word word, std::uint64_t bits) {
    word.store(word.load(std::memory_order_relaxed) & ~bits, std::memory_order_relaxed);
  });
}

void DefinedBytes::restore_word(std::uint64_t index, std::uint64_t bits) {
  reopen(index * 64);
  bits_.as<std::uint64_t>()[index] = bits;
}

void DefinedBytes::copy(std::uint64_t offset, const DefinedBytes& from, std::uint64_t from_offset,
                        std::uint64_t length) {
  // The holes are listed first, because the two ranges may overlap.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> holes;
  for (std::uint64_t at = 0; at < length && !from.complete_;) {
    const std::uint64_t position = from_offset + at, bits = from.word(position / 64);
    const bool uniform = bits == 0 || bits == ~std::uint64_t{0};
    const std::uint64_t count = uniform ? std::min(length - at, 64 - position % 64) : 1;
    if ((bits >> position % 64 & 1) == 0) {
      if (holes.empty() || holes.back().second != at) holes.emplace_back(at, at);
      holes.back().second += count;
    }
    at += count;
  }
  define(offset, length);
  for (const auto& [begin, end] : holes) undefine(offset + begin, end - begin);
  settle();
}

}  // namespace gridlock::memory
