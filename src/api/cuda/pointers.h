// What a program can learn about a pointer.
#pragma once

#include <optional>

#include "api/cuda/context.h"

namespace gridlock::cuda {

// An allocation, or a mapping of the virtual-memory calls.
struct PointerInfo {
  Address start = 0;
  std::size_t bytes = 0;
  std::uint32_t device = 0;
  const memory::Allocation* allocation = nullptr;
};

// Nothing for the host's own memory.
std::optional<PointerInfo> describe_pointer(const Driver& driver, Address address);

// The value's type depends on the attribute. False, with a value of zero, if there is none.
bool write_pointer_attribute(Driver& driver, Address address, CUpointer_attribute attribute,
                             void* value);

}  // namespace gridlock::cuda
