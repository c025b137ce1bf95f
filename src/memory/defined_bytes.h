#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>

#include "base/pages.h"

namespace gridlock::memory {

// Which bytes of a range have been written. Threads may test and mark at the same time, as long
// as complete() is false; all else is for one thread.
class DefinedBytes {
 public:
  DefinedBytes() = default;
  explicit DefinedBytes(std::uint64_t size);  // none is defined

  // True only if every byte is defined. It may lag behind until settle().
  bool complete() const { return complete_; }
  void settle() {
    if (prefix_ + 64 > size_ || word(prefix_ / 64) == ~std::uint64_t{0}) extend_prefix();
  }

  bool all(std::uint64_t offset, std::uint64_t length) const {
    bool defined = true;
    if (complete_ || offset + length <= prefix_) return defined;
    for_words(offset, length, [&](Word word, std::uint64_t bits) {
      defined &= (word.load(std::memory_order_relaxed) & bits) == bits;
    });
    return defined;
  }

  bool any(std::uint64_t offset, std::uint64_t length) const {
    bool defined = complete_;
    if (defined) return defined;
    for_words(offset, length, [&](Word word, std::uint64_t bits) {
      defined |= (word.load(std::memory_order_relaxed) & bits) != 0;
    });
    return defined;
  }

  void define(std::uint64_t offset, std::uint64_t length) {
    if (complete_) return;
    for_words(offset, length, [](Word word, std::uint64_t bits) {
      if (bits == ~std::uint64_t{0}) {
        word.store(bits, std::memory_order_relaxed);
      } else if ((word.load(std::memory_order_relaxed) & bits) != bits) {
        word.fetch_or(bits, std::memory_order_relaxed);
      }
    });
  }

  // As define(), but quicker, for a range that only one thread uses.
  void define_unshared(std::uint64_t offset, std::uint64_t length) {
    for_words(offset, length, [](Word word, std::uint64_t bits) {
      word.store(word.load(std::memory_order_relaxed) | bits, std::memory_order_relaxed);
    });
  }

  // Likewise, for aligned pieces of up to 64 bytes.
  void define_unshared(std::span<const std::uint32_t> offsets, std::uint32_t length) {
    auto* const words = bits_.as<std::uint64_t>();
    const std::uint64_t bits = ~std::uint64_t{0} >> (64 - length);
    for (const std::uint32_t offset : offsets) words[offset / 64] |= bits << offset % 64;
  }

  void undefine(std::uint64_t offset, std::uint64_t length);
  // As memmove does for the bytes themselves.
  void copy(std::uint64_t offset, const DefinedBytes& from, std::uint64_t from_offset,
            std::uint64_t length);

  // The bits of 64 bytes.
  std::uint64_t word(std::uint64_t index) const {
    return Word(bits_.as<std::uint64_t>()[index]).load(std::memory_order_relaxed);
  }
  void restore_word(std::uint64_t index, std::uint64_t bits);

 private:
  using Word = std::atomic_ref<std::uint64_t>;

  template <class Visit>
  void for_words(std::uint64_t offset, std::uint64_t length, Visit visit) const {
    if ((offset | length) % 64 == 0) {
      std::uint64_t* const words = bits_.as<std::uint64_t>() + offset / 64;
      for (std::uint64_t i = 0; i < length / 64; ++i) visit(Word(words[i]), ~std::uint64_t{0});
      return;
    }
    while (length > 0) {
      const std::uint64_t first = offset % 64, count = std::min(length, 64 - first);
      visit(Word(bits_.as<std::uint64_t>()[offset / 64]), ~std::uint64_t{0} >> (64 - count)
                                                                                   << first);
      offset += count;
      length -= count;
    }
  }

  void extend_prefix();
  void reopen(std::uint64_t offset);

  Pages bits_;
  std::uint64_t size_ = 0;
  std::uint64_t prefix_ = 0;  // a multiple of 64; all bytes below it are defined
  bool complete_ = false;
};

}  // namespace gridlock::memory
