#include "api/cudart/state/transfers.h"

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "api/cudart/state/modules.h"
#include "api/cudart/state/streams.h"

namespace gridlock::cudart {
namespace {

using device::Extent;
using device::Place;
using memory::Allocation;

enum class Side : std::uint8_t { kPageable, kHostVisible, kDevice };

Side side_of(const Place& place) {
  const Allocation* const allocation = device().find(place.address);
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

bool is_empty(const Extent& extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

Place place_of(const cudaPitchedPtr& base, const cudaPos& position, const Extent& extent) {
  if ((extent.height > 1 || extent.depth > 1) && extent.width > base.pitch) {
    fail(cudaErrorInvalidPitchValue, "a row is wider than the pitch");
  }
  const std::uint64_t slice_pitch = base.pitch * base.ysize;
  return {address_of(base.ptr) + position.z * slice_pitch + position.y * base.pitch + position.x,
          base.pitch, slice_pitch};
}

void check_end(const Place& place, const Extent& extent, bool must_be_allocated) {
  require(place.address != 0, "a pointer is null");
  if (must_be_allocated || device().is_device_address(place.address) ||
      side_of(place) != Side::kPageable) {
    require_allocated(place, extent);
  }
}

void* symbol_bytes(const void* symbol, std::size_t bytes, std::size_t offset) {
  const Allocation& variable = variable_at(symbol);
  if (offset > variable.size || bytes > variable.size - offset) {
    fail(cudaErrorInvalidValue,
         fmt::format("the copy reaches past the {} bytes of {}", variable.size, variable.name));
  }
  return pointer_to(variable.address + offset);
}

void require_direction(bool is_possible) {
  if (!is_possible) fail(cudaErrorInvalidMemcpyDirection, "the kind of the copy is wrong");
}

device::Fill fill_of(const Place& to, const Extent& extent, unsigned value, unsigned value_size) {
  if (!is_empty(extent)) require_allocated(to, extent);
  std::vector<std::byte> pattern(value_size);
  std::memcpy(pattern.data(), &value, value_size);
  return {to, extent, std::move(pattern)};
}

void submit_and_wait(const device::Stream& stream, device::Command command) {
  unlocked([&] {
    // With the stream's earlier work done, there is no need to stage the source.
    device().run_unawaited(stream, command);
    device().wait(stream);
  });
}

}  // namespace

void require_allocated(const Place& place, const Extent& extent) {
  const Allocation* const allocation = device().find(place.address);
  if (allocation == nullptr) {
    fail(cudaErrorInvalidValue, device().is_device_address(place.address)
                                    ? "a pointer is to freed memory, or outside its allocation"
                                    : "a pointer is not to memory that the device can reach");
  }
  const std::uint64_t offset = place.address - allocation->address;
  if (fits(place, extent, allocation->size - offset)) return;
  fail(cudaErrorInvalidValue,
       fmt::format("{} bytes from offset {} reach past the end of an allocation of {} bytes",
                   place.span(extent), offset, allocation->size));
}

cudaMemcpy3DParms copy_2d(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                          std::size_t width, std::size_t height, cudaMemcpyKind kind) {
  cudaMemcpy3DParms parameters{};
  parameters.srcPtr = {const_cast<void*>(from), from_pitch, width, height};
  parameters.dstPtr = {to, to_pitch, width, height};
  parameters.extent = {width, height, 1};
  parameters.kind = kind;
  return parameters;
}

cudaMemcpy3DParms copy_1d(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return copy_2d(to, bytes, from, bytes, bytes, 1, kind);
}

cudaMemcpy3DParms copy_to_symbol(const void* symbol, const void* from, std::size_t bytes,
                                 std::size_t offset, cudaMemcpyKind kind) {
  void* const to = symbol_bytes(symbol, bytes, offset);
  require_direction(kind != cudaMemcpyHostToHost && kind != cudaMemcpyDeviceToHost);
  return copy_1d(to, from, bytes, kind);
}

cudaMemcpy3DParms copy_from_symbol(void* to, const void* symbol, std::size_t bytes,
                                   std::size_t offset, cudaMemcpyKind kind) {
  const void* const from = symbol_bytes(symbol, bytes, offset);
  require_direction(kind != cudaMemcpyHostToHost && kind != cudaMemcpyHostToDevice);
  return copy_1d(to, from, bytes, kind);
}

Node copy_node(const cudaMemcpy3DParms& parameters) {
  require(parameters.srcArray == nullptr && parameters.dstArray == nullptr,
          "there is no such array");
  const auto kind = static_cast<unsigned>(parameters.kind);
  require_direction(kind <= cudaMemcpyDefault);
  const Extent extent{parameters.extent.width, parameters.extent.height, parameters.extent.depth};
  const Place to = place_of(parameters.dstPtr, parameters.dstPos, extent);
  const Place from = place_of(parameters.srcPtr, parameters.srcPos, extent);
  if (!is_empty(extent)) {
    check_end(to, extent, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice);
    check_end(from, extent, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice);
  }
  return {cudaGraphNodeTypeMemcpy, command(device::Copy{to, from, extent, true}), parameters};
}

Node memset_node(const cudaMemsetParams& parameters) {
  const unsigned size = parameters.elementSize;
  require(size == 1 || size == 2 || size == 4, "the element size must be 1, 2 or 4");
  const Extent extent{parameters.width * size, parameters.height};
  require(extent.height <= 1 || extent.width <= parameters.pitch, "a row is wider than the pitch");
  return {cudaGraphNodeTypeMemset,
          command(fill_of({address_of(parameters.dst), parameters.pitch}, extent, parameters.value,
                          size)),
          parameters};
}

Node memset_node(const cudaPitchedPtr& to, int value, const cudaExtent& box) {
  const Extent extent{box.width, box.height, box.depth};
  require(extent.bytes() <= extent.width || extent.width <= to.pitch,
          "a row is wider than the pitch");
  const auto byte = static_cast<unsigned char>(value);
  return {cudaGraphNodeTypeMemset,
          command(fill_of({address_of(to.ptr), to.pitch, to.pitch * to.ysize}, extent, byte, 1)),
          cudaMemsetParams{to.ptr, to.pitch, byte, 1, box.width, box.height}};
}

// The rules are those of "API synchronization behavior" in the manual of the runtime.
void transfer(Node node) {
  const device::Stream stream = uncaptured_stream(nullptr);
  const auto* const copy = std::get_if<device::Copy>(&node.command.action);
  const Side to = side_of(copy ? copy->to : std::get<device::Fill>(node.command.action).to);
  const Side from = copy ? side_of(copy->from) : Side::kDevice;
  if (to != Side::kDevice || from == Side::kHostVisible) {
    submit_and_wait(stream, std::move(node.command));
  } else if (from == Side::kPageable) {
    unlocked([&] { device().run_unawaited(stream, node.command); });
  } else {
    enqueue(nullptr, std::move(node));
  }
}

void transfer_async(Node node, cudaStream_t stream) {
  const auto* const copy = std::get_if<device::Copy>(&node.command.action);
  const auto is_pinned = [](const Place& place) {
    const Allocation* const allocation = device().find(place.address);
    return allocation != nullptr && allocation->kind == Allocation::Kind::kPinned;
  };
  // Only the device's copy engines work apart from the host, and they can't reach pageable memory.
  const bool blocks =
      copy != nullptr && copy->extent.bytes() != 0 &&
      (side_of(copy->to) == Side::kPageable ||
       (is_pinned(copy->to) && (is_pinned(copy->from) || side_of(copy->from) == Side::kPageable)));
  if (blocks && !stream_state(stream)->capture) {
    submit_and_wait(uncaptured_stream(stream), std::move(node.command));
  } else {
    enqueue(stream, std::move(node));
  }
}

}  // namespace gridlock::cudart
