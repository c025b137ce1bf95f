#pragma once

#include "isa/decode/lowering.h"

namespace gridlock::isa {

// Where a declared register may be read before it is written, gives it a flag that its writes set,
// and puts Intrinsics::test_written before those reads. Other registers cost nothing.
void flag_unwritten_registers(Lowering& lowering);

}  // namespace gridlock::isa
