// A map copies the region to the host. If it was for writing, the unmap copies it back.
#include "api/opencl/buffer.h"
#include "api/opencl/entry.h"
#include "api/opencl/transfers.h"

namespace gridlock::opencl {
namespace {

bool is_in_place(const Storage& storage) {
  return address_of(storage.host_copy) == storage.address;
}

void* enqueue_map(cl_command_queue queue, cl_mem handle, cl_bool blocks, cl_map_flags flags,
                  size_t offset, size_t size, cl_uint count, const cl_event* list,
                  cl_event* event) {
  Submission submission(queue, count, list, event);
  const auto buffer = get_buffer(handle, submission);
  require_map_flags(flags);
  require(size > 0, CL_INVALID_VALUE, "the size is zero");
  buffer->require_inside(offset, size);
  if (flags == 0) flags = CL_MAP_READ | CL_MAP_WRITE;
  const bool writes = flags != CL_MAP_READ;
  buffer->require_host_access((flags & CL_MAP_READ) != 0, writes);

  Storage& storage = *buffer->storage;
  if (storage.host_copy == nullptr) {
    storage.mirror = std::make_shared<Pages>(storage.allocation->size);
    storage.host_copy = storage.mirror->as<std::byte>();
  }
  const Region region{buffer->region.offset + offset, size};
  std::byte* const pointer = storage.host_copy + region.offset;
  Action action = device::Marker{};
  if (flags != CL_MAP_WRITE_INVALIDATE_REGION && !is_in_place(storage)) {
    // The host may go on using what is mapped already.
    const bool is_mapped = std::ranges::any_of(
        storage.mappings, [&](const Mapping& other) { return other.mapped.overlaps(region); });
    action = device::Copy{.to = {address_of(pointer)},
                          .from = {storage.address + region.offset},
                          .extent = {size},
                          .borrows_pageable = blocks == CL_FALSE && !is_mapped};
  }
  buffer->used_by(submission.submit(CL_COMMAND_MAP_BUFFER, std::move(action)));
  if (blocks) submission.wait();
  storage.mappings.push_back({handle, buffer->region, region, writes});
  return pointer;
}

void enqueue_unmap(cl_command_queue queue, cl_mem handle, void* pointer, cl_uint count,
                   const cl_event* list, cl_event* event) {
  Submission submission(queue, count, list, event);
  const auto buffer = get_buffer(handle, submission);
  Storage& storage = *buffer->storage;
  const auto mapping = std::ranges::find_if(storage.mappings, [&](const Mapping& candidate) {
    return candidate.buffer == handle && storage.host_copy + candidate.mapped.offset == pointer;
  });
  require(mapping != storage.mappings.end(), CL_INVALID_VALUE,
          "no map of this buffer returned that pointer");

  Action action = device::Marker{};
  if (mapping->writes && !is_in_place(storage)) {
    const Region region = mapping->mapped;
    action = device::Copy{{storage.address + region.offset}, {address_of(pointer)}, {region.size}};
  }
  storage.mappings.erase(mapping);
  buffer->used_by(submission.submit(CL_COMMAND_UNMAP_MEM_OBJECT, std::move(action)));
}

}  // namespace

void require_map_flags(cl_map_flags flags) {
  require(flags == CL_MAP_WRITE_INVALIDATE_REGION || (flags & ~(CL_MAP_READ | CL_MAP_WRITE)) == 0,
          CL_INVALID_VALUE, "the flags are unknown, or exclude each other");
}

void bind_maps(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clEnqueueMapBuffer, enqueue_map);
  GRIDLOCK_BIND(table, clEnqueueUnmapMemObject, enqueue_unmap);
}

}  // namespace gridlock::opencl
