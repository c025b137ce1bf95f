// The option strings of clBuildProgram, clCompileProgram and clLinkProgram.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace gridlock::toolchain::opencl {

struct Options {
  std::string standard{};            // "CL1.2"; empty if none was asked for
  std::vector<std::string> flags{};  // for clang; folders are absolute
  bool create_library = false;
};

class BadOption : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Both throw BadOption.
Options parse_compile_options(std::string_view text);
Options parse_link_options(std::string_view text);

}  // namespace gridlock::toolchain::opencl
