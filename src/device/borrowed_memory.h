// The host's pageable memory, while copies that don't block borrow it. Not every access to it can
// be caught, so before such a copy runs, its memory must still be mapped, and a source must still
// have the hash that it had at the call.
#pragma once

#include <map>

#include "device/work.h"

namespace gridlock::device {

class BorrowedMemory {
 public:
  enum class State : std::uint8_t { kIntact, kChanged, kUnmapped };

  void on_submitted(const Event& copy);
  // Before any copy runs.
  State take_back(Work& copy);

 private:
  std::multimap<Address, Event> sources_;  // with a hash, by their first byte
  std::uint64_t longest_ = 0;
};

}  // namespace gridlock::device
