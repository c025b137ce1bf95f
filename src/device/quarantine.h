// Decides when the record of a freed allocation may be used again, so that records don't pile up.
// Until then, a stale pointer's finding can say where its memory was allocated and freed.
#pragma once

#include <cstddef>

#include "device/work_queue.h"
#include "memory/address_space.h"

namespace gridlock::device {

// Work points at records, and is compared with other work until all that is unordered with it has
// run. So records age in generations, and one ends only when the host knows of the end of all work
// that was in flight when it began. After one more generation no work in flight points at a record,
// and after two none is unordered with work that does.
class Quarantine {
 public:
  static constexpr std::size_t kGenerationRecords = 8192;  // at least

  Quarantine(memory::AddressSpace& memory, const WorkQueue& queue)
      : memory_(memory), queue_(queue) {}

  // Ends the young generation if it can, and recycles the oldest.
  void age();

 private:
  memory::AddressSpace& memory_;
  const WorkQueue& queue_;
  std::size_t oldest_ = 0;  // how many records these two generations have
  std::size_t old_ = 0;
  Clock in_flight_at_start_;
};

}  // namespace gridlock::device
