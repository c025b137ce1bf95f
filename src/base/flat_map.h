#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace gridlock {

// A hash map from 64-bit keys, for hot paths. It never erases; clear() costs what was inserted.
// Inserting moves the values.
template <class Value>
class FlatMap {
 public:
  struct Entry {
    std::uint64_t key;
    Value value;
  };

  Value* find(std::uint64_t key) {
    if (entries_.empty()) return nullptr;
    const std::uint32_t index = table_[slot_for(key)];
    return index != 0 ? &entries_[index - 1].value : nullptr;
  }
  const Value* find(std::uint64_t key) const { return const_cast<FlatMap*>(this)->find(key); }

  Value& operator[](std::uint64_t key) {
    if (2 * entries_.size() >= table_.size()) grow();
    std::uint32_t& index = table_[slot_for(key)];
    if (index == 0) {
      entries_.push_back({key, Value{}});
      index = entries_.size();
    }
    return entries_[index - 1].value;
  }

  void clear() {
    if (table_.size() > kLargestKept) {
      *this = {};
      return;
    }
    // Backwards, so that each search still finds the entries that it once probed past.
    for (; !entries_.empty(); entries_.pop_back()) table_[slot_for(entries_.back().key)] = 0;
  }

  bool empty() const { return entries_.empty(); }
  std::size_t size() const { return entries_.size(); }
  // In the order of insertion.
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  static constexpr std::size_t kLargestKept = 1 << 14;

  std::size_t slot_for(std::uint64_t key) const {
    const std::size_t mask = table_.size() - 1;
    std::size_t slot = ((key ^ key >> 29) * 0x9E3779B97F4A7C15 >> 32) & mask;
    while (table_[slot] != 0 && entries_[table_[slot] - 1].key != key) slot = (slot + 1) & mask;
    return slot;
  }

  [[gnu::noinline]] void grow() {
    table_.assign(table_.empty() ? 16 : 2 * table_.size(), 0);
    for (std::uint32_t i = 0; i < entries_.size(); ++i) table_[slot_for(entries_[i].key)] = i + 1;
  }

  std::vector<std::uint32_t> table_;  // an index into entries_, plus one
  std::vector<Entry> entries_;
};

}  // namespace gridlock
