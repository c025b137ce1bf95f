// What a kernel's own synchronization is meant to be, judged by how it uses its words. The library
// has each of these.
#pragma once

#include "isa/site.h"

namespace gridlock::diagnose {

enum class Primitive : u8 { kNone, kGridBarrier, kMutex, kSignal, kLastBlock, kClimb };

// An arrival, or the drawing of a ticket. Such an atomic may also steer a loop, as it does in a
// climb.
inline bool counts(const isa::Site& site) {
  using enum isa::AtomicOp;
  if (site.atomic_op != kAdd) return site.atomic_op == kInc || site.atomic_op == kDec;
  const ptx::Operand& amount = site.instruction->operands.back();
  return amount.kind == ptx::Operand::Kind::kInteger
             ? amount.value != 0
             : !site.facts->polled || !site.facts->result_used;
}

// Every atomic on a word that some loop polls counts as polled, even if its result is dropped.
inline bool polls(const isa::Site& site) {
  return site.facts->polled && site.facts->result_used && !counts(site);
}

inline bool takes_lock(const isa::Site& site) {
  using enum isa::AtomicOp;
  return polls(site) &&
         (site.atomic_op == kCas || site.atomic_op == kExch || site.atomic_op == kOr);
}

}  // namespace gridlock::diagnose
