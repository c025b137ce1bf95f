#pragma once

#include <cstdint>
#include <vector>

#include "memory/allocation.h"
#include "memory/range.h"
#include "report/finding.h"

namespace gridlock::memory {

// The exact bytes of one allocation that one source line touched in one way.
struct Touch {
  const Allocation* allocation = nullptr;
  bool writes = false;
  bool strong = false;  // atomic or volatile, at GPU scope or wider
  bool early = false;   // by a thread that had not yet run griddepcontrol.wait
  Location location{};
  std::vector<Range> ranges{};  // rising and disjoint
};

// What a launch or a copy did to memory: enough to tell whether it races with another.
using Footprint = std::vector<Touch>;

}  // namespace gridlock::memory
