// What the rules for streams need to know of an operation's place among the others.
#pragma once

#include <algorithm>
#include <map>

#include "check/conflict.h"
#include "memory/footprint.h"

namespace gridlock::check {

// A vector clock: for each stream, the last serial that it covers.
using StreamClock = std::map<u64, u64>;
constexpr u64 kEveryStream = ~u64{0};

inline bool covers(const StreamClock& clock, u64 stream, u64 serial) {
  const auto reaches = [&](u64 key) { return clock.contains(key) && clock.at(key) >= serial; };
  return reaches(stream) || reaches(kEveryStream);
}

inline void join(StreamClock& clock, const StreamClock& other) {
  auto own = clock.begin();
  for (const auto& [stream, serial] : other) {
    own = clock.try_emplace(own, stream);
    own->second = std::max(own->second, serial);
    ++own;
  }
}

class OrderedOperation : public StreamOperation {
 public:
  explicit OrderedOperation(const StreamOperation& operation) : StreamOperation(operation) {}
  virtual ~OrderedOperation() = default;

  // Streams, events or the host's waits order it before `later`. It precedes itself.
  virtual bool precedes(const OrderedOperation& later) const = 0;
  // The host knew of its end before it submitted the operation with this serial.
  virtual bool was_awaited_before(u64 later_serial) const = 0;
  // Itself, and what streams and events order before it.
  virtual StreamClock clock() const = 0;

  virtual const memory::Footprint& footprint() const = 0;
  // Nothing needs to be compared with it any more.
  virtual void drop_footprint() = 0;
};

}  // namespace gridlock::check
