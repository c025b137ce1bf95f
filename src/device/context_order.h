// The order that a context puts on its streams: its legacy stream and its blocking streams wait for
// each other, and the host can wait for all of them. Two contexts put no order on each other.
#pragma once

#include <cstdint>
#include <vector>

#include "device/work_queue.h"

namespace gridlock::device {

class ContextOrder {
 public:
  explicit ContextOrder(WorkQueue& queue) : queue_(queue) {}

  std::uint32_t create_context();

  // As the queue's own, with the order of the stream's context.
  Event push(const Stream& stream, Command command, Clock after);
  Clock horizon(const Stream& stream);
  Clock everything(std::uint32_t context);

 private:
  // The work on a context's streams, with all that precedes it.
  struct Clocks {
    Clock legacy;
    Clock blocking;
    Clock all;
    Clock serialized;  // what all its streams wait for
  };

  Clocks& clocks(std::uint32_t context) { return contexts_.at(context - 1); }
  void add_implicit(Clock& clock, const Stream& stream);
  // Drops what is no longer in flight.
  const Clock& prune(Clock& clock) const;

  WorkQueue& queue_;
  std::vector<Clocks> contexts_;
};

}  // namespace gridlock::device
