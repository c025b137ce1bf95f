// Allocating and freeing, and what can be asked about a pointer.
#include "api/cuda/memory.h"
#include "api/cuda/pointers.h"
#include "api/cuda/streams.h"
#include "api/driver/call.h"

namespace gridlock::driver {
namespace {

// Unlike the runtime, the driver has no allocation of no bytes.
std::size_t nonzero(std::size_t bytes) {
  require(bytes != 0, "the size is 0");
  return bytes;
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
    const std::optional<PointerInfo> found = describe_pointer(core(), address);
    if (!found) fail(CUDA_ERROR_NOT_FOUND, "the pointer is in no allocation");
    store_if_wanted<CUdeviceptr>(start, found->start);
    store_if_wanted(bytes, found->bytes);
  });
}

CUresult cuPointerGetAttribute(void* result, CUpointer_attribute attribute, CUdeviceptr address) {
  return call(__func__, [&] {
    std::uint64_t unused = 0;
    // Programs ask this to tell the host's pointers from the device's, so it is no warning.
    if (!write_pointer_attribute(core(), address, attribute, &unused))
      fail(CUDA_ERROR_INVALID_VALUE, {});
    write_pointer_attribute(core(), address, attribute, result);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** results,
                                CUdeviceptr address) {
  return call(__func__, [&] {
    for (unsigned i = 0; i < count; ++i)
      write_pointer_attribute(core(), address, (&pointee(attributes))[i], (&pointee(results))[i]);
  });
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, std::size_t bytes, CUmemLocation, unsigned,
                               CUstream stream) {
  return call(__func__, [&] {
    require_managed(core(), address, bytes);
    stream_of(stream);
  });
}

CUresult cuMemAdvise_v2(CUdeviceptr address, std::size_t bytes, CUmem_advise, CUmemLocation) {
  return call(__func__, [&] { require_managed(core(), address, bytes); });
}

#undef cuMemPrefetchAsync
CUresult cuMemPrefetchAsync(CUdeviceptr address, std::size_t bytes, CUdevice, CUstream stream) {
  return cuMemPrefetchAsync_v2(address, bytes, {}, 0, stream);
}

#undef cuMemAdvise
CUresult cuMemAdvise(CUdeviceptr address, std::size_t bytes, CUmem_advise advice, CUdevice) {
  return cuMemAdvise_v2(address, bytes, advice, {});
}

// Managed memory is always within reach of both sides, so attaching it changes nothing.
CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, std::size_t, unsigned) {
  return call(__func__, [&] {
    host_visible_at(core(), address);
    uncaptured(stream_of(stream));
  });
}

}  // extern "C"
}  // namespace gridlock::driver
