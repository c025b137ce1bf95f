// Operations that decoding itself needs, whatever the instruction.
#pragma once

#include "isa/op.h"
#include "machine/isa_names.h"

namespace gridlock::machine {

void copy_planes(Registers& registers, const Op& op);  // as many as the immediate says
void invert(Registers& registers, const Op& op);
void extend_zero(Registers& registers, const Op& op);  // one plane to two
void extend_sign(Registers& registers, const Op& op);
void read_local_base(Registers& registers, const Op& op);  // plus the immediate
void read_clock(Registers& registers, const Op& op);       // shifted down by the immediate
void stop_unsupported(Registers& registers, const Op& op);

}  // namespace gridlock::machine
