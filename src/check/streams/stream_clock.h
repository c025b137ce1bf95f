#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace gridlock::check {

// A vector clock over streams. Commands are numbered by one count for all streams, so a clock that
// covers all commands up to some number needs no entry for their streams. That keeps it short in a
// chain of events through a thousand streams, and after a wide graph.
class StreamClock {
 public:
  struct Entry {
    std::uint64_t stream;
    std::uint64_t serial;

    bool operator==(const Entry&) const = default;
  };

  bool operator==(const StreamClock&) const = default;

  bool covers(std::uint64_t stream, std::uint64_t serial) const {
    if (serial <= floor_) return true;
    const auto entry = std::lower_bound(entries_.begin(), entries_.end(), stream, is_below);
    return entry != entries_.end() && entry->stream == stream && entry->serial >= serial;
  }

  void raise(std::uint64_t stream, std::uint64_t serial) {
    if (serial <= floor_) return;
    const auto entry = std::lower_bound(entries_.begin(), entries_.end(), stream, is_below);
    if (entry == entries_.end() || entry->stream != stream) {
      entries_.insert(entry, {stream, serial});
    } else {
      entry->serial = std::max(entry->serial, serial);
    }
  }

  void raise_floor(std::uint64_t serial) {
    if (serial <= floor_) return;
    floor_ = serial;
    std::erase_if(entries_, [&](const Entry& entry) { return entry.serial <= floor_; });
  }

  void join(const StreamClock& other) {
    raise_floor(other.floor_);
    auto own = entries_.begin();
    for (const Entry& entry : other.entries_) {
      if (entry.serial <= floor_) continue;
      while (own != entries_.end() && own->stream < entry.stream) ++own;
      if (own == entries_.end() || own->stream != entry.stream) own = entries_.insert(own, entry);
      own->serial = std::max(own->serial, entry.serial);
    }
  }

  // For a clock that covers nothing later in the command's stream: it leaves the command out.
  StreamClock before(std::uint64_t stream, std::uint64_t serial) const {
    StreamClock earlier;
    earlier.raise_floor(std::min(floor_, serial - 1));
    for (const Entry& entry : entries_)
      earlier.raise(entry.stream, entry.stream == stream ? serial - 1 : entry.serial);
    return earlier;
  }

  // It covers all commands up to this one, and of later ones what the entries say.
  std::uint64_t floor() const { return floor_; }
  const std::vector<Entry>& entries() const { return entries_; }
  bool empty() const { return floor_ == 0 && entries_.empty(); }

 private:
  static bool is_below(const Entry& entry, std::uint64_t stream) { return entry.stream < stream; }

  std::uint64_t floor_ = 0;
  std::vector<Entry> entries_;  // by stream
};

}  // namespace gridlock::check
