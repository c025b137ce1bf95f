// The steps that every kind of access takes. Only the port itself includes this.
#pragma once

#include "machine/port/port.h"
#include "machine/port/vector_access.h"

namespace gridlock::machine::port {

// Calls visit(operand, plane, displacement) for each word of the value, or each smaller element.
template <class Visit>
void for_each_piece(const Access& access, Visit visit) {
  const u32 element = access.site->element_size, piece = std::min(element, 4U);
  if (access.size == piece) return visit(0, 0, 0);
  for (u32 operand = 0, at = 0; at < access.size; ++operand) {
    for (u32 plane = 0; plane * piece < element; ++plane, at += piece) {
      visit(operand, plane, access.displacement(at));
    }
  }
}

inline void announce_load(const Execution& x, const Access& access) {
  for (Observer* const observer : x.listeners.of_loads) observer->on_access(access);
}

inline void announce_write(const Execution& x, const Op& op, Access& access) {
  access.pc = &op - x.program->ops.data();
  access.calls = &x.group->calls;
  for (Observer* const observer : x.listeners.of_writes) observer->on_access(access);
}

inline bool gives_old_value(const Site& atomic) {
  return atomic.returns && atomic.facts->result_used;
}

inline Operands operands_of(const Registers& registers, const Op& op) {
  return {registers.planes(op[op.destinations + 1]),
          registers.planes(op[op.destinations + op.sources - 1])};
}

// Puts these values of the access's lanes into the destinations.
void read_into_registers(Execution& x, const Op& op, const Access& access,
                         const LaneValues& values);

// Before a write: lets it be undone.
void save_for_undo(const Execution& x, const Access& access);
// After it.
void mark_defined(const Access& access);
void write_through_l1(Execution& x, const Access& access);

}  // namespace gridlock::machine::port
