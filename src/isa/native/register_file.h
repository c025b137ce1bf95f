// Gives a graph's values the CPU's vector registers. When they run out, the value that is needed
// last makes room.
#pragma once

#include <array>
#include <vector>

#include "isa/native/graph.h"

namespace gridlock::isa::native {

struct Move {
  enum class Kind : u8 {
    kCompute,  // the node's primitive; a load or a constant may come up several times
    kSpill,    // the register `to` goes to the node's place on the stack
    kReload,
  };

  Kind kind;
  u32 node;
  u8 to = 0;
  std::array<u8, 3> from{};
};

std::vector<Move> assign_registers(const Graph& graph, u32 registers);

}  // namespace gridlock::isa::native
