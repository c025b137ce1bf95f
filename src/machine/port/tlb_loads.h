// The handlers of plain loads, which try the TLB first.
#pragma once

#include "isa/native/loading_row.h"
#include "machine/port/vector_access.h"

namespace gridlock::machine::port {

// By unit.
struct TlbLoads {
  std::array<Handler, kUnits> global;
  std::array<Handler, kUnits> shared;
  std::array<Handler, kUnits> generic;
  // False, with nothing done, unless all of the row's loads hit.
  bool (*run_row)(Execution& x, const isa::LoadingRow& row);
};

extern const TlbLoads kTlbLoads;

}  // namespace gridlock::machine::port
