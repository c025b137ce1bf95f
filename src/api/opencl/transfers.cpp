// Reads, writes, copies and fills of buffers. A plain one is a rectangular one of a single row.
#include "api/opencl/transfers.h"

#include <bit>

#include "api/opencl/buffer.h"
#include "api/opencl/entry.h"
#include "api/opencl/platform.h"

namespace gridlock::opencl {
namespace {

using device::Extent;
using device::Place;

size_t multiply_add(size_t a, size_t b, size_t c) {
  size_t result = 0;
  require(!__builtin_mul_overflow(a, b, &result) && !__builtin_add_overflow(result, c, &result),
          CL_INVALID_VALUE, "the region is too large");
  return result;
}

Box row(size_t offset, size_t size) { return {{offset, size, size}, {size}}; }

Place place_in(const Buffer& buffer, Box box) {
  buffer.require_inside(box.place.address, box.place.span(box.extent));
  box.place.address += buffer.address();
  return box.place;
}

Place place_in(const void* host, Box box) {
  require(host != nullptr, CL_INVALID_VALUE, "the host pointer is null");
  box.place.address += address_of(host);
  return box.place;
}

void check_unmapped(const Buffer& buffer, const Box& box, bool writes) {
  const auto& [place, extent] = box;
  for (size_t row = 0; !buffer.storage->mappings.empty() && row < extent.height * extent.depth;
       ++row) {
    const size_t offset = place.address + row / extent.height * place.slice_pitch +
                          row % extent.height * place.row_pitch;
    if (!buffer.check_unmapped({offset, extent.width}, writes)) return;
  }
}

Action unless_empty(const device::Copy& copy) {
  return copy.extent.bytes() == 0 ? Action(device::Marker{}) : Action(copy);
}

void enqueue_read(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                  void* host, cl_uint count, const cl_event* list, cl_event* event) {
  Submission submission(queue, count, list, event);
  read(submission, CL_COMMAND_READ_BUFFER, *get_buffer(buffer, submission), row(offset, size), host,
       row(0, size), blocks);
}

void enqueue_write(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                   size_t size, const void* host, cl_uint count, const cl_event* list,
                   cl_event* event) {
  Submission submission(queue, count, list, event);
  write(submission, CL_COMMAND_WRITE_BUFFER, *get_buffer(buffer, submission), row(offset, size),
        host, row(0, size), blocks);
}

void enqueue_copy(cl_command_queue queue, cl_mem source, cl_mem target, size_t source_offset,
                  size_t target_offset, size_t size, cl_uint count, const cl_event* list,
                  cl_event* event) {
  Submission submission(queue, count, list, event);
  copy(submission, CL_COMMAND_COPY_BUFFER, *get_buffer(source, submission),
       row(source_offset, size), *get_buffer(target, submission), row(target_offset, size));
}

void enqueue_read_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                            const size_t* origin, const size_t* host_origin, const size_t* region,
                            size_t row_pitch, size_t slice_pitch, size_t host_row_pitch,
                            size_t host_slice_pitch, void* host, cl_uint count,
                            const cl_event* list, cl_event* event) {
  Submission submission(queue, count, list, event);
  read(submission, CL_COMMAND_READ_BUFFER_RECT, *get_buffer(buffer, submission),
       rectangle(origin, region, row_pitch, slice_pitch), host,
       rectangle(host_origin, region, host_row_pitch, host_slice_pitch), blocks);
}

void enqueue_write_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                             const size_t* origin, const size_t* host_origin, const size_t* region,
                             size_t row_pitch, size_t slice_pitch, size_t host_row_pitch,
                             size_t host_slice_pitch, const void* host, cl_uint count,
                             const cl_event* list, cl_event* event) {
  Submission submission(queue, count, list, event);
  write(submission, CL_COMMAND_WRITE_BUFFER_RECT, *get_buffer(buffer, submission),
        rectangle(origin, region, row_pitch, slice_pitch), host,
        rectangle(host_origin, region, host_row_pitch, host_slice_pitch), blocks);
}

void enqueue_copy_rectangle(cl_command_queue queue, cl_mem source, cl_mem target,
                            const size_t* source_origin, const size_t* target_origin,
                            const size_t* region, size_t source_row_pitch,
                            size_t source_slice_pitch, size_t target_row_pitch,
                            size_t target_slice_pitch, cl_uint count, const cl_event* list,
                            cl_event* event) {
  Submission submission(queue, count, list, event);
  copy(submission, CL_COMMAND_COPY_BUFFER_RECT, *get_buffer(source, submission),
       rectangle(source_origin, region, source_row_pitch, source_slice_pitch),
       *get_buffer(target, submission),
       rectangle(target_origin, region, target_row_pitch, target_slice_pitch));
}

void enqueue_fill(cl_command_queue queue, cl_mem handle, const void* pattern, size_t pattern_size,
                  size_t offset, size_t size, cl_uint count, const cl_event* list,
                  cl_event* event) {
  Submission submission(queue, count, list, event);
  const auto buffer = get_buffer(handle, submission);
  buffer->require_inside(offset, size);
  device::Fill fill = make_fill(buffer->address() + offset, size, pattern, pattern_size);
  buffer->check_unmapped({offset, size}, true);
  buffer->used_by(submission.submit(CL_COMMAND_FILL_BUFFER, std::move(fill)));
}

// There is one device, so nothing has to move.
void enqueue_migrate(cl_command_queue queue, cl_uint buffer_count, const cl_mem* buffers,
                     cl_mem_migration_flags flags, cl_uint count, const cl_event* list,
                     cl_event* event) {
  Submission submission(queue, count, list, event);
  require(buffer_count > 0 && buffers != nullptr, CL_INVALID_VALUE, "there are no buffers");
  require_migration_flags(flags);
  for (cl_mem buffer : std::span(buffers, buffer_count)) get_memory(buffer, submission);
  submission.submit(CL_COMMAND_MIGRATE_MEM_OBJECTS, device::Marker{});
}

}  // namespace

Box rectangle(const size_t* origin, const size_t* region, size_t row_pitch, size_t slice_pitch) {
  require(origin != nullptr && region != nullptr, CL_INVALID_VALUE, "an origin or region is null");
  const Extent extent{region[0], region[1], region[2]};
  require(extent.width > 0 && extent.height > 0 && extent.depth > 0, CL_INVALID_VALUE,
          "the region is empty");
  if (row_pitch == 0) row_pitch = extent.width;
  const size_t slice = multiply_add(extent.height, row_pitch, 0);
  if (slice_pitch == 0) slice_pitch = slice;
  require(row_pitch >= extent.width && slice_pitch >= slice, CL_INVALID_VALUE,
          "a pitch is smaller than the region");
  require(slice_pitch % row_pitch == 0, CL_INVALID_VALUE,
          "the slice pitch is no multiple of the row pitch");
  const size_t start =
      multiply_add(origin[2], slice_pitch, multiply_add(origin[1], row_pitch, origin[0]));
  multiply_add(extent.depth, slice_pitch, start);
  return {{start, row_pitch, slice_pitch}, extent};
}

void read(Submission& submission, cl_command_type type, Buffer& buffer, const Box& from, void* host,
          const Box& to, cl_bool blocks) {
  const device::Copy copy{.to = place_in(host, to),
                          .from = place_in(buffer, from),
                          .extent = from.extent,
                          .borrows_pageable = blocks == CL_FALSE};
  buffer.require_host_access(true, false);
  check_unmapped(buffer, from, false);
  buffer.used_by(submission.submit(type, unless_empty(copy)));
  if (blocks) submission.wait();
}

void write(Submission& submission, cl_command_type type, Buffer& buffer, const Box& to,
           const void* host, const Box& from, cl_bool blocks) {
  const device::Copy copy{.to = place_in(buffer, to),
                          .from = place_in(host, from),
                          .extent = from.extent,
                          .borrows_pageable = blocks == CL_FALSE};
  buffer.require_host_access(false, true);
  check_unmapped(buffer, to, true);
  buffer.used_by(submission.submit(type, unless_empty(copy)));
  if (blocks) submission.wait();
}

void copy(Submission& submission, cl_command_type type, Buffer& source, const Box& from,
          Buffer& target, const Box& to) {
  const device::Copy copy{place_in(target, to), place_in(source, from), from.extent};
  require(&source != &target || to.place.row_pitch == from.place.row_pitch ||
              to.place.slice_pitch == from.place.slice_pitch,
          CL_INVALID_VALUE, "within one buffer, the pitches may not both differ");
  require_apart(copy);
  check_unmapped(source, from, false);
  check_unmapped(target, to, true);
  const device::Event work = submission.submit(type, unless_empty(copy));
  source.used_by(work);
  target.used_by(work);
}

void fill(Submission& submission, cl_command_type type, Buffer& buffer, const Box& box,
          std::span<const std::byte> pattern) {
  const device::Fill fill{place_in(buffer, box), box.extent, {pattern.begin(), pattern.end()}};
  check_unmapped(buffer, box, true);
  buffer.used_by(submission.submit(type, fill));
}

device::Fill make_fill(memory::Address to, size_t size, const void* pattern, size_t pattern_size) {
  require(
      pattern != nullptr && std::has_single_bit(pattern_size) && pattern_size <= kLargestTypeBytes,
      CL_INVALID_VALUE, "the pattern must have 1, 2, 4, ... or 128 bytes");
  require(to % pattern_size == 0 && size % pattern_size == 0, CL_INVALID_VALUE,
          "the offset and size must be multiples of the pattern's size");
  const auto* bytes = static_cast<const std::byte*>(pattern);
  return {{to}, {size}, {bytes, bytes + pattern_size}};
}

// The rows of each box lie in rising order, so one pass over both finds any two that meet.
void require_apart(const device::Copy& copy) {
  const Extent& extent = copy.extent;
  const auto start = [&](const Place& place, size_t row) {
    return place.address + row / extent.height * place.slice_pitch +
           row % extent.height * place.row_pitch;
  };
  const size_t rows = extent.height * extent.depth;
  for (size_t to = 0, from = 0; to < rows && from < rows;) {
    const memory::Address one = start(copy.to, to), other = start(copy.from, from);
    require(std::max(one, other) - std::min(one, other) >= extent.width, CL_MEM_COPY_OVERLAP,
            "the source and the target overlap");
    ++(one < other ? to : from);
  }
}

void require_migration_flags(cl_mem_migration_flags flags) {
  constexpr cl_mem_migration_flags kKnown =
      CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
  require((flags & ~kKnown) == 0, CL_INVALID_VALUE, "a flag is unknown");
}

void bind_transfers(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clEnqueueReadBuffer, enqueue_read);
  GRIDLOCK_BIND(table, clEnqueueWriteBuffer, enqueue_write);
  GRIDLOCK_BIND(table, clEnqueueCopyBuffer, enqueue_copy);
  GRIDLOCK_BIND(table, clEnqueueReadBufferRect, enqueue_read_rectangle);
  GRIDLOCK_BIND(table, clEnqueueWriteBufferRect, enqueue_write_rectangle);
  GRIDLOCK_BIND(table, clEnqueueCopyBufferRect, enqueue_copy_rectangle);
  GRIDLOCK_BIND(table, clEnqueueFillBuffer, enqueue_fill);
  GRIDLOCK_BIND(table, clEnqueueMigrateMemObjects, enqueue_migrate);
}

}  // namespace gridlock::opencl
