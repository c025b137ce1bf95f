// How undefined bits pass from an operation's sources to its destinations.
#pragma once

#include "check/definedness/taint.h"
#include "machine/execution.h"

namespace gridlock::check {

inline u32 plane_in_warp(const machine::Execution& x, isa::Slot slot) {
  return x.group->first_plane() + plane_of(slot);
}

// Calls visit(plane of the warp) for each plane of the operands [begin, end) that is a register.
template <class Visit>
void for_each_plane(const machine::Execution& x, const isa::Op& op, u32 begin, u32 end,
                    Visit visit) {
  for (u32 operand = begin; operand < end; ++operand) {
    if (bank_of(op[operand]) != isa::Bank::kFrame) continue;
    const u32 first = plane_in_warp(x, op[operand]);
    for (u32 i = 0; i < x.program->planes_of(op, operand); ++i) visit(first + i);
  }
}

// Before an operation that only computes, some of whose `affected` lanes have an undefined source.
void propagate(machine::Execution& x, const isa::Op& op, TaintedPlanes& registers,
               isa::LaneMask affected);

}  // namespace gridlock::check
