// When the host read and wrote each word that may be a flag. A flag is often used again with a new
// value, and the times tell which of a kernel's releases a read could see, and which of its reads
// could see a write.
#pragma once

#include <unordered_map>
#include <vector>

#include "memory/footprint.h"

namespace gridlock::check {

class HostHistory {
 public:
  using Time = memory::HostTime;

  const memory::HostClock& clock() const { return clock_; }

  // Call once for each access, and then the next two if it may be to a flag.
  void tick(bool writes);
  void add_read(memory::Range addresses);
  void add_write(memory::Range addresses);
  void forget_accesses();

  // Both err on the side of order if there is no such access.
  Time last_read_before(memory::Address flag, Time time) const;
  Time first_write_after(memory::Address flag, Time time) const;

 private:
  using TimesByWord = std::unordered_map<memory::Address, std::vector<Time>>;

  memory::HostClock clock_;
  TimesByWord reads_;
  TimesByWord writes_;
};

}  // namespace gridlock::check
