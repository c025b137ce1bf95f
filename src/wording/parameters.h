// What a kernel calls the pointers that it is given. The PTX has no such names, so they are read
// from its source.
#pragma once

#include <string>
#include <vector>

#include "machine/launch.h"
#include "report/sources.h"

namespace gridlock::wording {

struct PointerArgument {
  memory::Address address;
  std::string name;  // "nodes", or "tree.nodes" if it is passed in a structure
  TypePointer element;
  memory::Address in_parent = 0;  // as in Launch::BufferArgument
};

// None if a CUDA kernel's declaration can't be read.
std::vector<PointerArgument> pointer_arguments(const machine::Launch& launch,
                                               const report::Sources& sources);

// The line of its definition. The file is empty if that is unknown.
Location start_of(const isa::Kernel& kernel);

}  // namespace gridlock::wording
