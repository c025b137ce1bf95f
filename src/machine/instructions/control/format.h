// printf, for CUDA and OpenCL: arguments are packed in memory, each aligned to its size.
#pragma once

#include <functional>
#include <string>

#include "machine/isa_names.h"

namespace gridlock::machine {

using ReadByte = std::function<u8(u64 address)>;

struct Formatted {
  std::string text;
  u32 arguments = 0;
};

// A negative limit is none.
std::string read_string(const ReadByte& read, u64 address, s64 limit = -1);
Formatted format_arguments(const ReadByte& read, u64 format, u64 arguments);

}  // namespace gridlock::machine
