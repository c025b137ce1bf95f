// Allocating and freeing, and what can be asked about a pointer.
#include "api/cuda/memory.h"
#include "api/cuda/streams.h"
#include "api/driver/call.h"
#include "base/unsupported.h"

namespace gridlock::driver {
namespace {

using memory::Allocation;

// Unlike the runtime, the driver has no allocation of no bytes.
std::size_t nonzero(std::size_t bytes) {
  require(bytes != 0, "the size is 0");
  return bytes;
}

template <class T>
void write_value(void* result, T value) {
  pointee(static_cast<T*>(result)) = value;
}

void write_attribute(void* result, CUpointer_attribute attribute, Address address) {
  const Allocation* const allocation = core().platform.find(address);
  // Programs ask this to tell the host's pointers from the device's, so it is no warning.
  if (allocation == nullptr) fail(CUDA_ERROR_INVALID_VALUE, {});
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return write_value(result, allocation->kind == Allocation::Kind::kPinned
                                     ? CU_MEMORYTYPE_HOST
                                     : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      if (!allocation->host_visible()) fail(CUDA_ERROR_INVALID_VALUE, {});
      [[fallthrough]];
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return write_value(result, address);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return write_value<unsigned>(result, allocation->kind == Allocation::Kind::kManaged ? 1 : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return write_value(result, allocation->device);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return write_value(result, allocation->address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return write_value(result, allocation->size);
    default:
      throw Unsupported("the pointer attribute " + std::to_string(attribute) + " is not supported");
  }
}

}  // namespace

extern "C" {

CUresult cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return call(__func__, [&] { write_memory_info(context(), free, total); });
}

CUresult cuMemAlloc_v2(CUdeviceptr* result, std::size_t bytes) {
  return call(__func__, [&] {
    pointee(result) = 0;
    *result = allocate(context(), nonzero(bytes), Origin::kDevice);
  });
}

CUresult cuMemAllocPitch_v2(CUdeviceptr* result, std::size_t* pitch, std::size_t width,
                            std::size_t height, unsigned element_size) {
  return call(__func__, [&] {
    pointee(result) = pointee(pitch) = 0;
    require(element_size == 4 || element_size == 8 || element_size == 16,
            "the element size must be 4, 8 or 16");
    const device::Place rows = allocate_rows(context(), {nonzero(width), nonzero(height)});
    *result = rows.address;
    *pitch = rows.row_pitch;
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* result, std::size_t bytes, unsigned flags) {
  return call(__func__, [&] {
    pointee(result) = 0;
    *result = allocate_managed(context(), nonzero(bytes), flags);
  });
}

CUresult cuMemAllocHost_v2(void** result, std::size_t bytes) {
  return call(__func__, [&] {
    pointee(result) = nullptr;
    *result = pointer_to(allocate(context(), bytes, Origin::kHost));
  });
}

CUresult cuMemHostAlloc(void** result, std::size_t bytes, unsigned flags) {
  return call(__func__, [&] {
    pointee(result) = nullptr;
    *result = pointer_to(allocate(context(), bytes, Origin::kHost, flags));
  });
}

CUresult cuMemHostRegister_v2(void* start, std::size_t bytes, unsigned flags) {
  return call(__func__, [&] { register_host_memory(context(), start, bytes, flags); });
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return call(__func__, [&] { free_device_memory(core(), address); });
}

CUresult cuMemFreeHost(void* pointer) {
  return call(__func__, [&] { free_host_memory(core(), address_of(pointer)); });
}

CUresult cuMemHostUnregister(void* pointer) {
  return call(__func__, [&] { unregister_host_memory(core(), address_of(pointer)); });
}

CUresult cuMemAllocAsync(CUdeviceptr* result, std::size_t bytes, CUstream handle) {
  return call(__func__, [&] {
    pointee(result) = 0;
    Stream& stream = stream_of(handle);
    *result = allocate_async(stream, bytes, stream.context.current_pool);
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return call(__func__, [&] { free_async(stream_of(stream), address); });
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr* result, void* pointer, unsigned) {
  return call(__func__, [&] {
    host_visible_at(core(), address_of(pointer));
    pointee(result) = address_of(pointer);
  });
}

CUresult cuMemHostGetFlags(unsigned* flags, void* pointer) {
  return call(__func__, [&] { pointee(flags) = host_flags(core(), address_of(pointer)); });
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr* start, std::size_t* bytes, CUdeviceptr address) {
  return call(__func__, [&] {
    const Allocation* const allocation = core().platform.find(address);
    if (allocation == nullptr) fail(CUDA_ERROR_NOT_FOUND, "the pointer is in no allocation");
    store_if_wanted<CUdeviceptr>(start, allocation->address);
    store_if_wanted(bytes, allocation->size);
  });
}

CUresult cuPointerGetAttribute(void* result, CUpointer_attribute attribute, CUdeviceptr address) {
  return call(__func__, [&] { write_attribute(result, attribute, address); });
}

}  // extern "C"
}  // namespace gridlock::driver
