#pragma once

#include <string>
#include <utility>

#include "ptx/module.h"

namespace gridlock::test {

// Reads all that a module has, and counts its instructions. Throws Unsupported.
inline std::size_t read_whole_module(std::string text) {
  const ptx::Module module(std::move(text));
  std::size_t count = 0;
  for (const ptx::Function& function : module.functions()) {
    if (!function.is_defined) continue;
    for (const ptx::Instruction& instruction : module.body(function).instructions) {
      module.frames(instruction.location);
      ++count;
    }
  }
  return count;
}

}  // namespace gridlock::test
