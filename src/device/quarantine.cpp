#include "device/quarantine.h"

#include <utility>

namespace gridlock::device {

void Quarantine::age() {
  const std::size_t young = memory_.quarantined() - old_ - oldest_;
  if (young < kGenerationRecords) return;
  Clock still_in_flight;
  queue_.join(still_in_flight, in_flight_at_start_);
  if (!still_in_flight.empty()) return;
  memory_.recycle(oldest_);
  oldest_ = std::exchange(old_, young);
  in_flight_at_start_ = queue_.everything();
}

}  // namespace gridlock::device
