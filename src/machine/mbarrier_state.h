#pragma once

#include "base/integers.h"

namespace gridlock::machine {

// The word of an mbarrier. PTX leaves the layout open. An arrival's token is the state before it.
struct MbarrierState {
  u64 pending : 20;
  u64 expected : 20;
  s64 bytes : 22;
  u64 parity : 1;
  u64 may_be_in_flight : 1;  // a copy ended the last phase, and nobody has asked yet
};

}  // namespace gridlock::machine
