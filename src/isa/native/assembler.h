// Turns graphs into handlers in the machine code of x86-64, for AVX2 or AVX-512.
#pragma once

#include <memory>
#include <vector>

#include "isa/native/graph.h"

namespace gridlock::isa::native {

struct MachineCode {
  // Beside the graphs; none if this CPU or system allows no such code.
  std::vector<void*> handlers;
  u32 vector_lanes = 0;
  std::shared_ptr<const void> memory;
};

MachineCode assemble(const std::vector<Graph>& graphs, VectorLevel level);

}  // namespace gridlock::isa::native
