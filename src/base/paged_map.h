#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/flat_map.h"

namespace gridlock {

// A map for keys that lie close together, such as the words of an array. Only pages of keys are
// hashed, so a search misses the CPU's cache half as often as in a large FlatMap. Inserting moves
// the values.
template <class Value>
class PagedMap {
 public:
  Value* find(std::uint64_t key) {
    const std::uint32_t* const page = page_numbers_.find(key / kPageKeys);
    const std::uint32_t index = page != nullptr ? pages_[*page - 1][key % kPageKeys] : 0;
    return index != 0 ? &values_[index - 1] : nullptr;
  }
  bool contains(std::uint64_t key) const {
    return const_cast<PagedMap*>(this)->find(key) != nullptr;
  }

  Value& operator[](std::uint64_t key) {
    std::uint32_t& page = page_numbers_[key / kPageKeys];
    if (page == 0) {
      pages_.emplace_back();
      page = pages_.size();
    }
    std::uint32_t& index = pages_[page - 1][key % kPageKeys];
    if (index == 0) {
      values_.emplace_back();
      index = values_.size();
    }
    return values_[index - 1];
  }

  void clear() {
    page_numbers_.clear();
    pages_.clear();
    values_.clear();
  }
  bool empty() const { return values_.empty(); }

 private:
  static constexpr std::uint64_t kPageKeys = 64;

  // Both kinds of index count from one.
  FlatMap<std::uint32_t> page_numbers_;
  std::vector<std::array<std::uint32_t, kPageKeys>> pages_;
  std::vector<Value> values_;
};

}  // namespace gridlock
