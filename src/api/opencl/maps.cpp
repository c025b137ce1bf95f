// A map copies the region to the host. If it was for writing, the unmap copies it back.
#include "api/opencl/buffer.h"
#include "api/opencl/entry.h"
#include "api/opencl/transfers.h"

namespace gridlock::opencl {
namespace {

bool is_in_place(const Storage& storage) {
  return address_of(storage.host_copy) == storage.address;
}

device::Place rows_at(memory::Address storage, const Mapping& mapping) {
  return {storage + mapping.mapped.offset, mapping.rows.row_pitch, mapping.rows.slice_pitch};
}

void* enqueue_map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                         size_t offset, size_t size, cl_uint count, const cl_event* list,
                         cl_event* event) {
  Submission submission(queue, count, list, event);
  return map(submission, CL_COMMAND_MAP_BUFFER, *get_buffer(buffer, submission), {{offset}, {size}},
             flags, blocks);
}

void enqueue_unmap(cl_command_queue queue, cl_mem handle, void* pointer, cl_uint count,
                   const cl_event* list, cl_event* event) {
  Submission submission(queue, count, list, event);
  const auto buffer = get_memory(handle, submission);
  Storage& storage = *buffer->storage;
  const auto mapping = std::ranges::find_if(storage.mappings, [&](const Mapping& candidate) {
    return candidate.buffer == handle && storage.host_copy + candidate.mapped.offset == pointer;
  });
  require(mapping != storage.mappings.end(), CL_INVALID_VALUE,
          "no map of this buffer returned that pointer");

  Action action = device::Marker{};
  if (mapping->writes && !is_in_place(storage)) {
    action = device::Copy{rows_at(storage.address, *mapping),
                          rows_at(address_of(storage.host_copy), *mapping), mapping->extent};
  }
  storage.mappings.erase(mapping);
  buffer->used_by(submission.submit(CL_COMMAND_UNMAP_MEM_OBJECT, std::move(action)));
}

}  // namespace

void* map(Submission& submission, cl_command_type type, Buffer& buffer, const Box& box,
          cl_map_flags flags, cl_bool blocks) {
  require_map_flags(flags);
  const size_t size = box.place.span(box.extent);
  require(size > 0, CL_INVALID_VALUE, "the size is zero");
  buffer.require_inside(box.place.address, size);
  if (flags == 0) flags = CL_MAP_READ | CL_MAP_WRITE;
  const bool writes = flags != CL_MAP_READ;
  buffer.require_host_access((flags & CL_MAP_READ) != 0, writes);

  Storage& storage = *buffer.storage;
  if (storage.host_copy == nullptr) {
    storage.mirror = std::make_shared<Pages>(storage.allocation->size);
    storage.host_copy = storage.mirror->as<std::byte>();
  }
  const Region region{buffer.region.offset + box.place.address, size};
  const Mapping mapping{buffer.handle(), buffer.region, region, writes, box.place, box.extent};
  Action action = device::Marker{};
  if (flags != CL_MAP_WRITE_INVALIDATE_REGION && !is_in_place(storage)) {
    // The host may go on using what is mapped already.
    const bool is_mapped = std::ranges::any_of(
        storage.mappings, [&](const Mapping& other) { return other.mapped.overlaps(region); });
    action = device::Copy{.to = rows_at(address_of(storage.host_copy), mapping),
                          .from = rows_at(storage.address, mapping),
                          .extent = box.extent,
                          .borrows_pageable = blocks == CL_FALSE && !is_mapped};
  }
  buffer.used_by(submission.submit(type, std::move(action)));
  if (blocks) submission.wait();
  storage.mappings.push_back(mapping);
  return storage.host_copy + region.offset;
}

void require_map_flags(cl_map_flags flags) {
  require(flags == CL_MAP_WRITE_INVALIDATE_REGION || (flags & ~(CL_MAP_READ | CL_MAP_WRITE)) == 0,
          CL_INVALID_VALUE, "the flags are unknown, or exclude each other");
}

void bind_maps(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clEnqueueMapBuffer, enqueue_map_buffer);
  GRIDLOCK_BIND(table, clEnqueueUnmapMemObject, enqueue_unmap);
}

}  // namespace gridlock::opencl
