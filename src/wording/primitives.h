// The library's primitives, as the fix for what a kernel has built by hand.
#pragma once

#include "diagnose/primitive.h"
#include "wording/narrator.h"

namespace gridlock::wording {

// Adds the primitive and its call to the fix, after `link`, if the kernel's language has it.
void offer_primitive(const Narrator& narrator, diagnose::Primitive primitive, std::string_view link,
                     report::Fix& fix);
void offer_resident_launch(const Narrator& narrator, report::Fix& fix);

}  // namespace gridlock::wording
