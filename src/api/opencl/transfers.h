// What the commands on buffers have in common with those on shared virtual memory.
#pragma once

#include <CL/cl.h>

#include "device/command.h"

namespace gridlock::opencl {

inline memory::Address address_of(const void* pointer) {
  return reinterpret_cast<memory::Address>(pointer);
}

// Each throws Error for what the specification forbids.
device::Fill make_fill(memory::Address to, size_t size, const void* pattern, size_t pattern_size);
void require_apart(const device::Copy& copy);
void require_migration_flags(cl_mem_migration_flags flags);
void require_map_flags(cl_map_flags flags);

}  // namespace gridlock::opencl
