// LLVM writes only the innermost line of inlined code into the PTX. So each such place gets a
// column that is its own before llc runs, and afterwards that column is replaced by the place and
// its callers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/location.h"

namespace gridlock::toolchain::opencl {

class InlinedLines {
 public:
  std::string mark(std::string_view ir);
  std::string restore(std::string_view ptx) const;

 private:
  std::vector<std::vector<Frame>> chains_;  // by their marks; innermost first
};

}  // namespace gridlock::toolchain::opencl
