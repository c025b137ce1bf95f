#include "machine/instructions/arithmetic/lanewise.h"

namespace gridlock::machine::arithmetic {

GRIDLOCK_VECTORIZED void run_masked(Registers& registers, const Op& op, u32 planes) {
  Plane* const destination = registers.destination(op[0]);
  Plane before[2];
  before[0] = destination[0];
  if (planes == 2) before[1] = destination[1];
  registers.whole = true;
  op.run(registers, op);
  registers.whole = false;
  blend(destination[0], before[0], ~registers.active);
  if (planes == 2) blend(destination[1], before[1], ~registers.active);
}

}  // namespace gridlock::machine::arithmetic
