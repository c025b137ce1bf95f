// Reads one line of LLVM's text, as clang's front end writes it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace gridlock::toolchain::opencl {

// Splits at the commas that are inside no brackets.
std::vector<std::string_view> split_list(std::string_view list);

// "ptr addrspace(1)" and "%4", of "ptr addrspace(1) %4". A constant expression is one value.
struct Operand {
  explicit Operand(std::string_view text);
  std::string_view type;
  std::string_view value;
};

// "[19 x i32]" or "<4 x float>". Any other type has a length of 0.
struct Sequence {
  explicit Sequence(std::string_view type);
  std::uint64_t length = 0;
  std::string_view element;
};

struct IrLine {
  explicit IrLine(std::string_view text);
  std::string_view result;  // "%5"; empty if it has none
  std::string_view opcode;
  std::vector<std::string_view> operands;  // the first has any flags before it
  std::string_view debug;                  // ", !dbg !7", or empty
};

// The number that the text starts with, or 0.
std::uint32_t number(std::string_view text, int base = 10);

}  // namespace gridlock::toolchain::opencl
