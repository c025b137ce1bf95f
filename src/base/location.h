// A place in the user's source.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/dim3.h"

namespace gridlock {

struct Frame {
  std::string file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  std::string function{};  // may be empty
  bool operator==(const Frame&) const = default;
};

struct Location {
  std::string role{};  // "read", "write", "atomic", "barrier", "wait", "launch", "call", ...
  std::string file{};  // the user's line
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  std::vector<Frame> inner{};  // library frames inlined there, innermost first
  std::string text{};          // what stands beside the line: "read by block 3, thread 7, on SM 3"
  std::optional<Dim3> block{};
  std::optional<Dim3> thread{};
  std::vector<Frame> callers{};  // the user's lines that it was inlined into, up to the kernel's
};

}  // namespace gridlock
