#pragma once

#include <string>
#include <string_view>

namespace gridlock::toolchain::opencl {

// clang compiles `out[i].x = 1` to a read and a write of the whole vector, which would count as a
// read of a write-only buffer. This makes it the write of one component that the source says.
// It takes the front end's IR, before any pass.
std::string with_component_stores(std::string_view ir);

}  // namespace gridlock::toolchain::opencl
