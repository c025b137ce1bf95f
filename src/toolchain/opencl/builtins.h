// The texts of the folder `builtins`.
#pragma once

#include <string_view>

namespace gridlock::toolchain::opencl {

extern const std::string_view kPrelude;   // read before each program
extern const std::string_view kBuiltins;  // linked with each program, ahead of libclc

}  // namespace gridlock::toolchain::opencl
