#pragma once

#include <string>
#include <string_view>

namespace gridlock::toolchain::opencl {

// For some arguments, such as infinities, libclc reads outside its tables and then ignores what it
// read. This changes LLVM IR so that it stays inside, for those reads are not the program's fault.
std::string with_tables_guarded(std::string_view ir);

}  // namespace gridlock::toolchain::opencl
