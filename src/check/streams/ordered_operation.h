// What the rules for streams need to know of an operation's place among the others.
#pragma once

#include "check/conflict.h"
#include "check/streams/stream_clock.h"
#include "memory/footprint.h"

namespace gridlock::check {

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
