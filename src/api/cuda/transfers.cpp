#include "api/cuda/transfers.h"

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "api/common/call.h"
#include "api/cuda/arrays.h"
#include "api/cuda/memory.h"
#include "api/cuda/streams.h"

namespace gridlock::cuda {
namespace {

using device::Extent;
using device::Place;
using device::Platform;
using memory::Allocation;

enum class Side : std::uint8_t { kPageable, kHostVisible, kDevice };

Side side_of(const Platform& platform, const Place& place) {
  const Allocation* const allocation = platform.find(place.address);
  if (allocation == nullptr) return Side::kPageable;
  return allocation->host_visible() ? Side::kHostVisible : Side::kDevice;
}

// In 128 bits, so that no size, however wild, wraps around.
bool fits(const Place& place, const Extent& extent, std::uint64_t room) {
  using Wide = unsigned __int128;
  const Wide slices = Wide{extent.depth - 1} * place.slice_pitch;
  const Wide rows = Wide{extent.height - 1} * place.row_pitch;
  return slices <= room && rows <= room && slices + rows + extent.width <= room;
}

bool is_open(const Allocation& reserved, memory::Range bytes) {
  while (bytes.begin < bytes.end) {
    const Allocation::Grant* const grant = reserved.grant_at(bytes.begin);
    if (grant == nullptr || grant->readers == 0) return false;
    bytes.begin = grant->bytes.end;
  }
  return true;
}

bool is_empty(const Extent& extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

bool fits_pitch(const Extent& extent, std::size_t pitch) {
  return (extent.height <= 1 && extent.depth <= 1) || extent.width <= pitch;
}

// `start` is the position of the box in the array: in bytes, rows and slices.
Place place_of(const Driver& driver, const CopyEnd& end, std::size_t rows, const Extent& start,
               const Extent& extent) {
  if (end.type == CU_MEMORYTYPE_ARRAY) return place_in(driver.arrays[end.array], start, extent);
  require(end.type == CU_MEMORYTYPE_HOST || end.type == CU_MEMORYTYPE_DEVICE ||
              end.type == CU_MEMORYTYPE_UNIFIED,
          "there is no such type of memory");
  if (!fits_pitch(extent, end.pitch)) {
    fail(CUDA_ERROR_INVALID_VALUE, "a row is wider than the pitch", Failure::Detail::kPitch);
  }
  const std::uint64_t slice_pitch = end.pitch * rows;
  return {end.address + start.depth * slice_pitch + start.height * end.pitch + start.width,
          end.pitch, slice_pitch};
}

// A pointer that was never the device's is a wrong argument, and no misuse of its memory.
void require_in_bounds(const Driver& driver, const Place& place, const Extent& extent) {
  using enum api::Harm::Memory;
  try {
    require_allocated(driver, place, extent);
  } catch (Failure& failure) {
    const Platform& platform = driver.platform;
    if (platform.find(place.address) != nullptr) {
      failure.harm.memory = kOverrun;
    } else if (platform.is_device_address(place.address)) {
      failure.harm.freed_at = platform.freed_at(place.address);
      failure.harm.memory = failure.harm.freed_at ? kUseAfterFree : kOverrun;
    }
    throw;
  }
}

// A node may name memory that a graph has freed, for a graph may allocate it again first.
void require_not_given_up(Driver& driver, const Place& place) {
  const Allocation* const allocation = driver.platform.find(place.address);
  const Buffer* const buffer = allocation ? find_buffer(driver, allocation->address) : nullptr;
  if (buffer == nullptr || !buffer->given_up_at) return;
  fail_with_harm(api::Harm::Memory::kUseAfterFree, "a pointer is to a graph's freed memory",
                 buffer->given_up_at);
}

void require_not_given_up(const Stream& stream, const device::Command& command) {
  if (stream.capture) return;
  Driver& driver = stream.context.driver;
  const auto* const copy = std::get_if<device::Copy>(&command.action);
  require_not_given_up(driver, copy ? copy->to : std::get<device::Fill>(command.action).to);
  if (copy) require_not_given_up(driver, copy->from);
}

void check_end(const Driver& driver, const Place& place, const Extent& extent, CUmemorytype type) {
  require(place.address != 0, "a pointer is null");
  if (type == CU_MEMORYTYPE_DEVICE || driver.platform.is_device_address(place.address) ||
      side_of(driver.platform, place) != Side::kPageable) {
    require_in_bounds(driver, place, extent);
  }
}

// With the stream's earlier work done, there is no need to stage the source.
void run(Stream& stream, device::Command command, bool waits) {
  Platform& platform = stream.context.platform();
  const device::Stream target = uncaptured(stream);
  const api::Unlocked unlocked;
  platform.run(target, std::move(command), waits);
}

}  // namespace

void require_allocated(const Driver& driver, const Place& place, const Extent& extent) {
  const Allocation* const allocation = driver.platform.find(place.address);
  if (allocation == nullptr) {
    fail(CUDA_ERROR_INVALID_VALUE, driver.platform.is_device_address(place.address)
                                       ? "a pointer is to freed memory, or outside its allocation"
                                       : "a pointer is not to memory that the device can reach");
  }
  const std::uint64_t offset = place.address - allocation->address;
  if (fits(place, extent, allocation->size - offset)) {
    if (allocation->kind != Allocation::Kind::kReserved) return;
    return require(is_open(*allocation, {offset, offset + place.span(extent)}),
                   "a part of the range has no memory, or was not opened by cuMemSetAccess");
  }
  fail(CUDA_ERROR_INVALID_VALUE,
       fmt::format("{} bytes from offset {} reach past the end of an allocation of {} bytes",
                   place.span(extent), offset, allocation->size));
}

CUDA_MEMCPY3D copy_of(const CopyEnd& to, const CopyEnd& from, std::size_t width,
                      std::size_t height) {
  CUDA_MEMCPY3D copy;
  std::memset(&copy, 0, sizeof copy);
  copy.dstMemoryType = to.type;
  copy.dstHost = pointer_to(copy.dstDevice = to.address);
  copy.dstPitch = to.pitch;
  copy.dstArray = to.array;
  copy.srcMemoryType = from.type;
  copy.srcHost = pointer_to(copy.srcDevice = from.address);
  copy.srcPitch = from.pitch;
  copy.srcArray = from.array;
  copy.WidthInBytes = width;
  copy.Height = copy.dstHeight = copy.srcHeight = height;
  copy.Depth = 1;
  return copy;
}

CopyEnd target_of(const CUDA_MEMCPY3D& copy) {
  return {copy.dstMemoryType == CU_MEMORYTYPE_HOST ? address_of(copy.dstHost) : copy.dstDevice,
          copy.dstMemoryType, copy.dstPitch, copy.dstArray};
}

CopyEnd source_of(const CUDA_MEMCPY3D& copy) {
  return {copy.srcMemoryType == CU_MEMORYTYPE_HOST ? address_of(copy.srcHost) : copy.srcDevice,
          copy.srcMemoryType, copy.srcPitch, copy.srcArray};
}

Node copy_node(const Driver& driver, const CUDA_MEMCPY3D& copy) {
  const Extent extent{copy.WidthInBytes, copy.Height, copy.Depth};
  const Place to = place_of(driver, target_of(copy), copy.dstHeight,
                            {copy.dstXInBytes, copy.dstY, copy.dstZ}, extent);
  const Place from = place_of(driver, source_of(copy), copy.srcHeight,
                              {copy.srcXInBytes, copy.srcY, copy.srcZ}, extent);
  if (!is_empty(extent)) {
    check_end(driver, to, extent, copy.dstMemoryType);
    check_end(driver, from, extent, copy.srcMemoryType);
  }
  return {CU_GRAPH_NODE_TYPE_MEMCPY, api::command(device::Copy{to, from, extent, true}), copy};
}

Node memset_node(const Driver& driver, const CUDA_MEMSET_NODE_PARAMS& parameters,
                 std::size_t slices, std::size_t slice_pitch) {
  const unsigned size = parameters.elementSize;
  require(size == 1 || size == 2 || size == 4, "the element size must be 1, 2 or 4");
  require(parameters.dst % size == 0, "the pointer is not aligned to the element size");
  const Place to{parameters.dst, parameters.pitch, slice_pitch};
  Extent extent{0, parameters.height, slices};
  require(!__builtin_mul_overflow(parameters.width, size, &extent.width), "a row is too wide");
  if (!is_empty(extent)) {
    require(fits_pitch(extent, parameters.pitch), "a row is wider than the pitch");
    require_in_bounds(driver, to, extent);
  }
  std::vector<std::byte> pattern(size);
  std::memcpy(pattern.data(), &parameters.value, size);
  return {CU_GRAPH_NODE_TYPE_MEMSET, api::command(device::Fill{to, extent, std::move(pattern)}),
          parameters};
}

// The rules are those of "API synchronization behavior" in the manual of the runtime.
void transfer(Stream& stream, Node node) {
  uncaptured(stream);
  require_not_given_up(stream, node.command);
  node.command.returns_early = true;
  const Platform& platform = stream.context.platform();
  const auto* const copy = std::get_if<device::Copy>(&node.command.action);
  const Side to =
      side_of(platform, copy ? copy->to : std::get<device::Fill>(node.command.action).to);
  const Side from = copy ? side_of(platform, copy->from) : Side::kDevice;
  const bool waits = to != Side::kDevice || from == Side::kHostVisible;
  if (waits || from == Side::kPageable) {
    run(stream, std::move(node.command), waits);
  } else {
    enqueue(stream, std::move(node));
  }
}

void transfer_between(Stream& stream, Node node, const Context& to, const Context& from) {
  for (const Context* const context : {&std::as_const(stream.context), &to, &from}) {
    node.command.serialized_contexts.push_back(context->legacy_stream->stream.context);
  }
  transfer(stream, std::move(node));
}

void transfer_async(Stream& stream, Node node) {
  require_not_given_up(stream, node.command);
  const Platform& platform = stream.context.platform();
  const auto* const copy = std::get_if<device::Copy>(&node.command.action);
  const auto is_pageable = [&](const Place& place) {
    return side_of(platform, place) == Side::kPageable;
  };
  const auto is_pinned = [&](const Place& place) {
    const Allocation* const allocation = platform.find(place.address);
    return allocation != nullptr && allocation->kind == Allocation::Kind::kPinned;
  };
  // Only the device's copy engines work apart from the host, and they can't reach pageable memory.
  const bool blocks = copy != nullptr && copy->extent.bytes() != 0 &&
                      (is_pageable(copy->to) ||
                       (is_pinned(copy->to) && (is_pinned(copy->from) || is_pageable(copy->from))));
  if (blocks && !stream.capture) {
    run(stream, std::move(node.command), true);
  } else {
    enqueue(stream, std::move(node));
  }
}

}  // namespace gridlock::cuda
