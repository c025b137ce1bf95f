// What the commands on buffers have in common with those on images and on shared virtual memory.
#pragma once

#include <CL/cl.h>

#include <span>

#include "api/opencl/buffer.h"

namespace gridlock::opencl {

inline memory::Address address_of(const void* pointer) {
  return reinterpret_cast<memory::Address>(pointer);
}

// A box as the host describes it; its Place counts from the start of some memory.
struct Box {
  device::Place place;
  device::Extent extent;
};

// Each throws Error for what the specification forbids.
Box rectangle(const size_t* origin, const size_t* region, size_t row_pitch, size_t slice_pitch);
void read(Submission& submission, cl_command_type type, Buffer& buffer, const Box& from, void* host,
          const Box& to, cl_bool blocks);
void write(Submission& submission, cl_command_type type, Buffer& buffer, const Box& to,
           const void* host, const Box& from, cl_bool blocks);
void copy(Submission& submission, cl_command_type type, Buffer& source, const Box& from,
          Buffer& target, const Box& to);
void fill(Submission& submission, cl_command_type type, Buffer& buffer, const Box& box,
          std::span<const std::byte> pattern);
void* map(Submission& submission, cl_command_type type, Buffer& buffer, const Box& box,
          cl_map_flags flags, cl_bool blocks);
device::Fill make_fill(memory::Address to, size_t size, const void* pattern, size_t pattern_size);
void require_apart(const device::Copy& copy);
void require_migration_flags(cl_mem_migration_flags flags);
void require_map_flags(cl_map_flags flags);

}  // namespace gridlock::opencl
