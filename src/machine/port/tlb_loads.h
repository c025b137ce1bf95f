// The handlers of plain loads, which try the TLB first.
#pragma once

#include "machine/port/vector_access.h"

namespace gridlock::machine::port {

// By unit.
struct TlbLoads {
  std::array<Handler, kUnits> global;
  std::array<Handler, kUnits> shared;
  std::array<Handler, kUnits> generic;
};

extern const TlbLoads kTlbLoads;

}  // namespace gridlock::machine::port
