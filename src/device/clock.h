#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace gridlock::device {

// A vector clock over streams. Commands are numbered by one count for all streams.
class Clock {
 public:
  struct Entry {
    std::uint64_t stream;
    std::uint64_t serial;
  };

  bool covers(std::uint64_t stream, std::uint64_t serial) const {
    const auto entry = std::lower_bound(entries_.begin(), entries_.end(), stream, is_below);
    return entry != entries_.end() && entry->stream == stream && entry->serial >= serial;
  }

  void raise(std::uint64_t stream, std::uint64_t serial) {
    const auto entry = std::lower_bound(entries_.begin(), entries_.end(), stream, is_below);
    if (entry == entries_.end() || entry->stream != stream) {
      entries_.insert(entry, {stream, serial});
    } else {
      entry->serial = std::max(entry->serial, serial);
    }
  }

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  static bool is_below(const Entry& entry, std::uint64_t stream) { return entry.stream < stream; }

  std::vector<Entry> entries_;  // by stream
};

}  // namespace gridlock::device
