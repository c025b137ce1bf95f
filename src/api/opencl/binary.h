// What clGetProgramInfo hands out as a program's binary. Hosts store it, so it has a version.
#pragma once

#include <CL/cl.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gridlock::opencl {

struct Binary {
  cl_program_binary_type type = CL_PROGRAM_BINARY_TYPE_NONE;
  std::vector<std::string> units{};    // LLVM IR, not yet linked
  std::vector<std::string> sources{};  // for reports to quote
};

std::string encode(const Binary& binary);
// Nothing, if the bytes are damaged or from another platform.
std::optional<Binary> decode(std::string_view bytes);

}  // namespace gridlock::opencl
