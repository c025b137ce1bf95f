#pragma once

#include <vector>

#include "isa/decode/decoder.h"
#include "machine/interpreter/barriers.h"

namespace gridlock::machine {

// The first sources are the barrier's number, its count of threads, and the memory that it orders.
Site& emit_barrier(Decoder& decoder, BarrierMode mode, bool aligned,
                   const std::vector<Typed>& result, const std::vector<Typed>& sources);

}  // namespace gridlock::machine
