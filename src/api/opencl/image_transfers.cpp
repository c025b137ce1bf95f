// Reads, writes, copies, fills and maps of images.
#include <cstring>

#include "api/opencl/entry.h"
#include "api/opencl/image.h"
#include "machine/instructions/texture/texels.h"

namespace gridlock::opencl {
namespace {

// The same texels in the host's memory, or in a buffer.
Box outside(const Image& image, const Box& texels, size_t offset, size_t row_pitch = 0,
            size_t slice_pitch = 0) {
  if (image.type == CL_MEM_OBJECT_IMAGE1D_ARRAY && slice_pitch != 0) row_pitch = slice_pitch;
  const size_t origin[] = {offset, 0, 0};
  const size_t region[] = {texels.extent.width, texels.extent.height, texels.extent.depth};
  return rectangle(origin, region, row_pitch, texels.extent.depth > 1 ? slice_pitch : 0);
}

void enqueue_image_read(cl_command_queue queue, cl_mem handle, cl_bool blocks, const size_t* origin,
                        const size_t* region, size_t row_pitch, size_t slice_pitch, void* host,
                        cl_uint count, const cl_event* list, cl_event* event) {
  Submission submission(queue, count, list, event);
  const auto image = get_image(handle, submission);
  const Box from = image->box(origin, region);
  read(submission, CL_COMMAND_READ_IMAGE, *image, from, host,
       outside(*image, from, 0, row_pitch, slice_pitch), blocks);
}

void enqueue_image_write(cl_command_queue queue, cl_mem handle, cl_bool blocks,
                         const size_t* origin, const size_t* region, size_t row_pitch,
                         size_t slice_pitch, const void* host, cl_uint count, const cl_event* list,
                         cl_event* event) {
  Submission submission(queue, count, list, event);
  const auto image = get_image(handle, submission);
  const Box to = image->box(origin, region);
  write(submission, CL_COMMAND_WRITE_IMAGE, *image, to, host,
        outside(*image, to, 0, row_pitch, slice_pitch), blocks);
}

void enqueue_image_copy(cl_command_queue queue, cl_mem source_handle, cl_mem target_handle,
                        const size_t* source_origin, const size_t* target_origin,
                        const size_t* region, cl_uint count, const cl_event* list,
                        cl_event* event) {
  Submission submission(queue, count, list, event);
  const auto source = get_image(source_handle, submission);
  const auto target = get_image(target_handle, submission);
  require(source->layout.channel_order == target->layout.channel_order &&
              source->layout.channel_type == target->layout.channel_type,
          CL_IMAGE_FORMAT_MISMATCH, "the two images have different formats");
  copy(submission, CL_COMMAND_COPY_IMAGE, *source, source->box(source_origin, region), *target,
       target->box(target_origin, region));
}

void enqueue_copy_to_buffer(cl_command_queue queue, cl_mem handle, cl_mem buffer,
                            const size_t* origin, const size_t* region, size_t offset,
                            cl_uint count, const cl_event* list, cl_event* event) {
  Submission submission(queue, count, list, event);
  const auto image = get_image(handle, submission);
  const Box from = image->box(origin, region);
  copy(submission, CL_COMMAND_COPY_IMAGE_TO_BUFFER, *image, from, *get_buffer(buffer, submission),
       outside(*image, from, offset));
}

void enqueue_copy_from_buffer(cl_command_queue queue, cl_mem buffer, cl_mem handle, size_t offset,
                              const size_t* origin, const size_t* region, cl_uint count,
                              const cl_event* list, cl_event* event) {
  Submission submission(queue, count, list, event);
  const auto image = get_image(handle, submission);
  const Box to = image->box(origin, region);
  copy(submission, CL_COMMAND_COPY_BUFFER_TO_IMAGE, *get_buffer(buffer, submission),
       outside(*image, to, offset), *image, to);
}

void enqueue_image_fill(cl_command_queue queue, cl_mem handle, const void* given,
                        const size_t* origin, const size_t* region, cl_uint count,
                        const cl_event* list, cl_event* event) {
  Submission submission(queue, count, list, event);
  const auto image = get_image(handle, submission);
  require(given != nullptr, CL_INVALID_VALUE, "the color is null");
  machine::Color color;
  std::memcpy(color.data(), given, sizeof color);
  const machine::TexelFormat& format = image->layout.format;
  const machine::TexelBytes texel = machine::encode_texel(format, color);
  fill(submission, CL_COMMAND_FILL_IMAGE, *image, image->box(origin, region),
       std::span(texel).first(format.bytes()));
}

void* enqueue_map(cl_command_queue queue, cl_mem handle, cl_bool blocks, cl_map_flags flags,
                  const size_t* origin, const size_t* region, size_t* row_pitch,
                  size_t* slice_pitch, cl_uint count, const cl_event* list, cl_event* event) {
  Submission submission(queue, count, list, event);
  const auto image = get_image(handle, submission);
  const bool has_slices = image->layout.is_layered || image->type == CL_MEM_OBJECT_IMAGE3D;
  require(row_pitch != nullptr && (slice_pitch != nullptr || !has_slices), CL_INVALID_VALUE,
          "there is no place for a pitch");
  *row_pitch = image->layout.first.row_pitch;
  if (slice_pitch != nullptr) *slice_pitch = has_slices ? image->layout.first.slice_pitch : 0;
  return map(submission, CL_COMMAND_MAP_IMAGE, *image, image->box(origin, region), flags, blocks);
}

}  // namespace

void bind_image_transfers(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clEnqueueReadImage, enqueue_image_read);
  GRIDLOCK_BIND(table, clEnqueueWriteImage, enqueue_image_write);
  GRIDLOCK_BIND(table, clEnqueueCopyImage, enqueue_image_copy);
  GRIDLOCK_BIND(table, clEnqueueCopyImageToBuffer, enqueue_copy_to_buffer);
  GRIDLOCK_BIND(table, clEnqueueCopyBufferToImage, enqueue_copy_from_buffer);
  GRIDLOCK_BIND(table, clEnqueueFillImage, enqueue_image_fill);
  GRIDLOCK_BIND(table, clEnqueueMapImage, enqueue_map);
}

}  // namespace gridlock::opencl
