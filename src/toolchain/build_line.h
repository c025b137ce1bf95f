// A compiler's command line, as a user pastes it, and what gridlock keeps of it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gridlock::toolchain {

struct BuildLine {
  bool cuda = false;  // nvcc builds it; else the host compiler does, as an OpenCL host
  std::vector<std::string> sources{};
  std::vector<std::string> compile_flags{};
  std::vector<std::string> link_flags{};  // objects and libraries too
  std::vector<std::string> notes{};       // on what was replaced or left out
};

bool is_source(std::string_view argument);
bool is_object_or_library(std::string_view argument);
bool is_compiler(std::string_view argument);  // "nvcc" or "g++", at the start of a pasted line

// Throws std::runtime_error.
BuildLine read_build_line(std::span<const std::string> arguments);

}  // namespace gridlock::toolchain
