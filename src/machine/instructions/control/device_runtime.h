// The calls of CUDA's runtime that a kernel can make: launches, streams, events and copies.
#pragma once

#include "isa/decode/decoder.h"
#include "machine/isa_names.h"

namespace gridlock::machine {

// False if the function is not the runtime's. The call is the last of the program's so far.
bool decode_runtime_call(Decoder& decoder, std::string_view function,
                         std::span<const ptx::Operand> arguments);

}  // namespace gridlock::machine
