#include "api/cudart/nodes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "api/cuda/conditions.h"
#include "api/cuda/memory.h"
#include "api/cudart/arrays.h"
#include "api/cudart/registry.h"
#include "base/unsupported.h"

namespace gridlock::cudart {
namespace {

// By cudaMemcpyKind: the source's type of memory, and the target's.
constexpr std::array<std::pair<CUmemorytype, CUmemorytype>, 5> kDirections{{
    {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST},
    {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE},
    {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST},
    {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE},
    {CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED},
}};

// What one step along x is at each end, and across the box.
struct Units {
  std::size_t to = 1;
  std::size_t from = 1;
  std::size_t box() const { return std::max(to, from); }
};

Units units_of(CUarray to, CUarray from) {
  const auto unit = [](CUarray array) {
    return array ? core().arrays[array].image.format.bytes() : 1;
  };
  require(to == nullptr || from == nullptr || unit(to) == unit(from),
          "the two arrays have texels of different sizes");
  return {unit(to), unit(from)};
}

CopyEnd end_of(cudaArray_t array, const cudaPitchedPtr& rows, CUmemorytype type) {
  if (array == nullptr) return {address_of(rows.ptr), type, rows.pitch};
  require(rows.ptr == nullptr, "one end of the copy has both an array and a pointer");
  return {.type = CU_MEMORYTYPE_ARRAY, .array = cudart::to_driver(array)};
}

CUDA_MEMCPY3D copy_to_driver(const cudaMemcpy3DParms& given) {
  require_direction(given.kind, given.dstArray != nullptr, given.srcArray != nullptr);
  const auto [from, to] = kDirections[given.kind];
  CUDA_MEMCPY3D copy = copy_of(end_of(given.dstArray, given.dstPtr, to),
                               end_of(given.srcArray, given.srcPtr, from), 0, given.extent.height);
  const Units units = units_of(copy.dstArray, copy.srcArray);
  copy.WidthInBytes = given.extent.width * units.box();
  copy.Depth = given.extent.depth;
  copy.dstHeight = given.dstPtr.ysize;
  copy.dstXInBytes = given.dstPos.x * units.to;
  copy.dstY = given.dstPos.y;
  copy.dstZ = given.dstPos.z;
  copy.srcHeight = given.srcPtr.ysize;
  copy.srcXInBytes = given.srcPos.x * units.from;
  copy.srcY = given.srcPos.y;
  copy.srcZ = given.srcPos.z;
  return copy;
}

void* symbol_bytes(const void* symbol, std::size_t bytes, std::size_t offset) {
  const memory::Allocation& variable = variable_at(symbol);
  if (offset > variable.size || bytes > variable.size - offset) {
    fail_with_harm(
        api::Harm::Memory::kOverrun,
        fmt::format("the copy reaches past the {} bytes of {}", variable.size, variable.name));
  }
  return pointer_to(variable.address + offset);
}

}  // namespace

void require_direction(cudaMemcpyKind kind, bool is_to_device, bool is_from_device) {
  if (static_cast<unsigned>(kind) >= kDirections.size() ||
      (is_from_device && kDirections[kind].first == CU_MEMORYTYPE_HOST) ||
      (is_to_device && kDirections[kind].second == CU_MEMORYTYPE_HOST)) {
    fail(cudaErrorInvalidMemcpyDirection, "the kind of the copy is wrong");
  }
}

CUDA_KERNEL_NODE_PARAMS to_driver(const cudaKernelNodeParams& kernel) {
  const dim3 grid = kernel.gridDim, block = kernel.blockDim;
  return {as_launch_of(core(), nullptr, [&] { return function_handle(kernel.func); }),
          grid.x,
          grid.y,
          grid.z,
          block.x,
          block.y,
          block.z,
          kernel.sharedMemBytes,
          kernel.kernelParams,
          kernel.extra,
          nullptr,
          nullptr};
}

cudaKernelNodeParams to_runtime(const CUDA_KERNEL_NODE_PARAMS& kernel) {
  const void* const function = core().functions[kernel.func].host_function;
  if (function == nullptr) {
    fail(cudaErrorInvalidDeviceFunction, "the node's kernel was loaded through the driver");
  }
  return {const_cast<void*>(function),
          {kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ},
          {kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ},
          kernel.sharedMemBytes,
          kernel.kernelParams,
          kernel.extra};
}

cudaMemcpy3DParms to_runtime(const CUDA_MEMCPY3D& copy) {
  const CopyEnd from = source_of(copy), to = target_of(copy);
  const auto* const direction = std::ranges::find(kDirections, std::pair(from.type, to.type));
  cudaMemcpy3DParms given{};
  if (from.type == CU_MEMORYTYPE_ARRAY) given.srcArray = to_runtime(from.array);
  if (to.type == CU_MEMORYTYPE_ARRAY) given.dstArray = to_runtime(to.array);
  const Units units = units_of(to_driver(given.dstArray), to_driver(given.srcArray));
  given.srcPos = {copy.srcXInBytes / units.from, copy.srcY, copy.srcZ};
  given.srcPtr = {pointer_to(from.address), from.pitch, copy.WidthInBytes, copy.srcHeight};
  given.dstPos = {copy.dstXInBytes / units.to, copy.dstY, copy.dstZ};
  given.dstPtr = {pointer_to(to.address), to.pitch, copy.WidthInBytes, copy.dstHeight};
  given.extent = {copy.WidthInBytes / units.box(), copy.Height, copy.Depth};
  given.kind = direction == kDirections.end()
                   ? cudaMemcpyDefault
                   : static_cast<cudaMemcpyKind>(direction - kDirections.begin());
  return given;
}

cudaMemsetParams to_runtime(const CUDA_MEMSET_NODE_PARAMS& memset) {
  return {pointer_to(memset.dst), memset.pitch, memset.value,
          memset.elementSize,     memset.width, memset.height};
}

cudaHostNodeParams to_runtime(const CUDA_HOST_NODE_PARAMS& host) {
  return {host.fn, host.userData};
}

void set_option(LaunchOptions& options, cudaLaunchAttributeID id,
                const cudaLaunchAttributeValue& value) {
  options.set(static_cast<CUlaunchAttributeID>(id), std::bit_cast<CUlaunchAttributeValue>(value));
}

Node copy_node(const cudaMemcpy3DParms& parameters) {
  return copy_node(core(), copy_to_driver(parameters));
}

Node copy_2d(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
             std::size_t width, std::size_t height, cudaMemcpyKind kind) {
  cudaMemcpy3DParms parameters{};
  parameters.srcPtr = {const_cast<void*>(from), from_pitch, width, height};
  parameters.dstPtr = {to, to_pitch, width, height};
  parameters.extent = {width, height, 1};
  parameters.kind = kind;
  return copy_node(parameters);
}

Node copy_1d(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return copy_2d(to, bytes, from, bytes, bytes, 1, kind);
}

Node copy_to_symbol(const void* symbol, const void* from, std::size_t bytes, std::size_t offset,
                    cudaMemcpyKind kind) {
  void* const to = symbol_bytes(symbol, bytes, offset);
  require_direction(kind, true, false);
  return copy_1d(to, from, bytes, kind);
}

Node copy_from_symbol(void* to, const void* symbol, std::size_t bytes, std::size_t offset,
                      cudaMemcpyKind kind) {
  const void* const from = symbol_bytes(symbol, bytes, offset);
  require_direction(kind, false, true);
  return copy_1d(to, from, bytes, kind);
}

Node memset_node(const cudaMemsetParams& parameters) {
  return cuda::memset_node(core(), {address_of(parameters.dst), parameters.pitch, parameters.value,
                                    parameters.elementSize, parameters.width, parameters.height});
}

Node memset_node(const cudaPitchedPtr& to, int value, const cudaExtent& extent) {
  const auto byte = static_cast<unsigned char>(value);
  return cuda::memset_node(core(),
                           {address_of(to.ptr), to.pitch, byte, 1, extent.width, extent.height},
                           extent.depth, to.pitch * to.ysize);
}

Node kernel_node(const cudaKernelNodeParams& parameters) {
  return kernel_node(core(), to_driver(parameters));
}

Node host_node(const cudaHostNodeParams& parameters) {
  return cuda::host_node(core(), {parameters.fn, parameters.userData});
}

Node event_node(cudaGraphNodeType type, cudaEvent_t event) {
  return event_node(core(), static_cast<CUgraphNodeType>(type), event);
}

Node free_node(const void* pointer) { return free_node(core(), address_of(pointer)); }

Node any_node(cudaGraphNodeParams& any) {
  switch (any.type) {
    case cudaGraphNodeTypeKernel:
      return kernel_node({any.kernel.func, any.kernel.gridDim, any.kernel.blockDim,
                          any.kernel.sharedMemBytes, any.kernel.kernelParams, any.kernel.extra});
    case cudaGraphNodeTypeMemcpy:
      return copy_node(any.memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
      return memset_node({any.memset.dst, any.memset.pitch, any.memset.value,
                          any.memset.elementSize, any.memset.width, any.memset.height});
    case cudaGraphNodeTypeHost:
      return host_node({any.host.fn, any.host.userData});
    case cudaGraphNodeTypeGraph:
      return child_node(core().graphs[any.graph.graph]);
    case cudaGraphNodeTypeEmpty:
      return {};
    case cudaGraphNodeTypeWaitEvent:
      return event_node(any.type, any.eventWait.event);
    case cudaGraphNodeTypeEventRecord:
      return event_node(any.type, any.eventRecord.event);
    case cudaGraphNodeTypeMemAlloc:
      return allocation_node(context(), any.alloc);
    case cudaGraphNodeTypeMemFree:
      return free_node(any.free.dptr);
    case cudaGraphNodeTypeConditional:
      return conditional_node(context(), any.conditional.handle,
                              static_cast<CUgraphConditionalNodeType>(any.conditional.type),
                              any.conditional.size);
    default:
      throw Unsupported("a graph's nodes for semaphores are not supported");
  }
}

}  // namespace gridlock::cudart
