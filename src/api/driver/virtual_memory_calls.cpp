// Reserving addresses, and mapping memory there.
#include "api/cuda/memory.h"
#include "api/cuda/virtual_memory.h"
#include "api/driver/call.h"

namespace gridlock::driver {

extern "C" {

CUresult cuMemGetAllocationGranularity(std::size_t* bytes, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags) {
  return call(__func__, [&] {
    device_in(core(), pointee(properties).location);
    pointee(bytes) = kMappingGranularity;
  });
}

// The address that the program wishes for is only a hint.
CUresult cuMemAddressReserve(CUdeviceptr* result, std::size_t bytes, std::size_t alignment,
                             CUdeviceptr, unsigned long long flags) {
  return call(__func__, [&] {
    require(flags == 0, "the flags must be 0");
    CUdeviceptr& address = pointee(result);
    address = reserve_addresses(core(), bytes, alignment);
  });
}

CUresult cuMemAddressFree(CUdeviceptr address, std::size_t bytes) {
  return call(__func__, [&] { free_addresses(core(), address, bytes); });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* result, std::size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  return call(__func__, [&] {
    require(flags == 0, "the flags must be 0");
    CUmemGenericAllocationHandle& handle = pointee(result);
    handle = create_memory(core(), bytes, pointee(properties));
  });
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* result, void* pointer) {
  return call(__func__, [&] {
    CUmemGenericAllocationHandle& handle = pointee(result);
    handle = retain_memory_at(core(), address_of(pointer));
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return call(__func__, [&] { release_memory(core(), handle); });
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                                CUmemGenericAllocationHandle handle) {
  return call(__func__, [&] { pointee(properties) = memory_of(core(), handle)->properties; });
}

CUresult cuMemMap(CUdeviceptr address, std::size_t bytes, std::size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
  return call(__func__, [&] {
    require(flags == 0, "the flags must be 0");
    if (offset != 0) fail(CUDA_ERROR_NOT_SUPPORTED, "the offset must be 0");
    map_memory(core(), address, bytes, handle);
  });
}

CUresult cuMemUnmap(CUdeviceptr address, std::size_t bytes) {
  return call(__func__, [&] { unmap_memory(core(), address, bytes); });
}

CUresult cuMemSetAccess(CUdeviceptr address, std::size_t bytes, const CUmemAccessDesc* rights,
                        std::size_t count) {
  return call(__func__, [&] { set_access(core(), address, bytes, rights_at(rights, count)); });
}

CUresult cuMemGetAccess(unsigned long long* flags, const CUmemLocation* location,
                        CUdeviceptr address) {
  return call(__func__, [&] { pointee(flags) = access_at(core(), address, pointee(location)); });
}

}  // extern "C"
}  // namespace gridlock::driver
