// The port's fast path for whole words of local memory: stacks, spills and arguments. No other
// thread can reach them, so only their bounds and whether they were written need a look.
#pragma once

#include "isa/op.h"

namespace gridlock::machine::port {

// Whatever is unusual they leave to the slow path.
struct LocalWords {
  isa::Handler load;
  isa::Handler store;
};

extern const LocalWords kLocalWords;

}  // namespace gridlock::machine::port
