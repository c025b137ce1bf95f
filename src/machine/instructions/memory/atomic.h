// What atom and red share with bulk reductions.
#pragma once

#include <optional>

#include "isa/decode/decoder.h"
#include "machine/isa_names.h"

namespace gridlock::machine {

std::optional<AtomicOp> take_atomic_op(Decoder& decoder);
bool has_atomic(AtomicOp operation, ptx::Type type);

// The site's operation, if that is neither exch nor cas. Both values are zero-extended. `flushes`
// is about subnormal f32.
u64 combine(const Site& site, bool flushes, u64 old, u64 operand);

}  // namespace gridlock::machine
