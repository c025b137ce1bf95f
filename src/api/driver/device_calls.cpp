// The driver as a whole, and what its devices say of themselves.
#include "api/common/exports.h"
#include "api/common/process.h"
#include "api/cuda/attributes.h"
#include "api/driver/call.h"
#include "api/driver/entry_points.h"

namespace gridlock::driver {

extern "C" {

CUresult cuGetProcAddress_v2(const char* name, void** function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* status) {
  return query(__func__, [&] {
    pointee(function) = nullptr;
    const Lookup found = find_entry_point(&pointee(name), version, flags);
    *function = found.function;
    store_if_wanted(status, found.status);
  });
}

// With no status to say so, a call that isn't found is an error.
#undef cuGetProcAddress
CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags) {
  return query(__func__, [&] {
    pointee(function) = nullptr;
    *function = find_entry_point(&pointee(name), version, flags).function;
    if (*function == nullptr) fail(CUDA_ERROR_NOT_FOUND, {});
  });
}

CUresult cuInit(unsigned flags) {
  return query(__func__, [&] { require(flags == 0, "the flags must be 0"); });
}

CUresult cuDriverGetVersion(int* version) {
  return query(__func__, [&] { pointee(version) = kDriverVersion; });
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  return query(__func__, [&] {
    pointee(name) = api::error_name(api::error_names(), error);
    if (*name == nullptr) fail(CUDA_ERROR_INVALID_VALUE, {});
  });
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  const CUresult result = cuGetErrorName(error, text);
  if (result == CUDA_SUCCESS && error_text(error) != nullptr) *text = error_text(error);
  return result;
}

CUresult cuDeviceGetCount(int* count) {
  return query(__func__, [&] { pointee(count) = static_cast<int>(api::tell_device_count()); });
}

CUresult cuDeviceGet(CUdevice* result, int ordinal) {
  return query(__func__, [&] {
    require_device(ordinal);
    pointee(result) = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice ordinal) {
  return query(__func__, [&] { write_text(device_name(device_at(core(), ordinal)), name, size); });
}

CUresult cuDeviceGetPCIBusId(char* text, int size, CUdevice ordinal) {
  return query(__func__,
               [&] { write_text(device_bus_id(device_at(core(), ordinal)), text, size); });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice ordinal) {
  return query(__func__, [&] { pointee(uuid) = device_uuid(device_at(core(), ordinal)); });
}

#undef cuDeviceGetUuid
CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice ordinal) {
  return cuDeviceGetUuid_v2(uuid, ordinal);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice ordinal) {
  return query(__func__,
               [&] { pointee(value) = device_attribute(device_at(core(), ordinal), attribute); });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice ordinal) {
  return query(__func__, [&] {
    const isa::Target& target = *device_at(core(), ordinal).gpu.target;
    pointee(major) = static_cast<int>(target.major);
    pointee(minor) = static_cast<int>(target.minor);
  });
}

CUresult cuDeviceTotalMem_v2(std::size_t* bytes, CUdevice ordinal) {
  return query(__func__, [&] {
    require_device(ordinal);
    pointee(bytes) = device::kMemoryBytes;
  });
}

CUresult cuDeviceGetByPCIBusId(CUdevice* ordinal, const char* bus_id) {
  return query(__func__,
               [&] { pointee(ordinal) = ordinal_with_bus_id(bus_id, api::device_count()); });
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice ordinal, CUdevice peer) {
  return query(__func__, [&] {
    require_device(ordinal);
    require_device(peer);
    pointee(can) = ordinal != peer ? 1 : 0;
  });
}

CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice ordinal,
                                 CUdevice peer) {
  return query(__func__, [&] {
    pointee(value) = peer_attribute(device_at(core(), ordinal), device_at(core(), peer), attribute);
  });
}

}  // extern "C"
}  // namespace gridlock::driver
