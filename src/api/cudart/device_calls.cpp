// The device as a whole: errors, properties, flags and limits.
#include <cuda_runtime_api.h>

#include "api/common/exports.h"
#include "api/common/process.h"
#include "api/cuda/attributes.h"
#include "api/cuda/memory.h"
#include "api/cudart/call.h"
#include "api/driver/entry_points.h"

namespace gridlock::cudart {
namespace {

int current_ordinal() {
  return context_stack().empty() ? 0 : static_cast<int>(context().device.ordinal);
}

}  // namespace

extern "C" {

cudaError_t cudaGetLastError() { return last_error(true); }
cudaError_t cudaPeekAtLastError() { return last_error(false); }
const char* cudaGetErrorName(cudaError_t error) { return error_name(error); }
const char* cudaGetErrorString(cudaError_t error) { return error_string(error); }

cudaError_t cudaDriverGetVersion(int* version) {
  return query(__func__, [&] { pointee(version) = kDriverVersion; });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return query(__func__, [&] { pointee(count) = static_cast<int>(api::tell_device_count()); });
}

cudaError_t cudaGetDevice(int* ordinal) {
  return query(__func__, [&] { pointee(ordinal) = current_ordinal(); });
}

cudaError_t cudaSetDevice(int ordinal) {
  return query(__func__, [&] { use_primary_context(ordinal); });
}

cudaError_t cudaInitDevice(int ordinal, unsigned device_flags, unsigned flags) {
  return query(__func__, [&] {
    require_device(ordinal);
    if ((flags & cudaInitDeviceFlagsAreValid) != 0)
      set_flags(primary_context(core(), ordinal), device_flags);
  });
}

cudaError_t cudaChooseDevice(int* ordinal, const cudaDeviceProp*) {
  return query(__func__, [&] { pointee(ordinal) = 0; });
}

cudaError_t cudaSetValidDevices(int* ordinals, int count) {
  return query(__func__, [&] {
    for (int i = 0; i < count; ++i) require_device((&pointee(ordinals))[i]);
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int ordinal) {
  return query(__func__,
               [&] { pointee(value) = device_attribute(device_at(core(), ordinal), attribute); });
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int size, int ordinal) {
  return query(__func__,
               [&] { write_text(device_bus_id(device_at(core(), ordinal)), text, size); });
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int ordinal, int peer) {
  return query(__func__, [&] {
    require_device(ordinal);
    require_device(peer);
    pointee(can) = ordinal != peer ? 1 : 0;
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return call(__func__,
              [&] { enable_peer_access(context(), primary_context(core(), peer), flags); });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return call(__func__, [&] { disable_peer_access(context(), primary_context(core(), peer)); });
}

cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr attribute, int ordinal,
                                      int peer) {
  return query(__func__, [&] {
    pointee(value) = peer_attribute(device_at(core(), ordinal), device_at(core(), peer), attribute);
  });
}

cudaError_t cudaDeviceGetByPCIBusId(int* ordinal, const char* bus_id) {
  return query(__func__,
               [&] { pointee(ordinal) = ordinal_with_bus_id(bus_id, api::device_count()); });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return query(__func__, [&] { set_flags(any_context(), flags); });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return query(__func__, [&] { pointee(flags) = any_context().settings.flags; });
}

cudaError_t cudaDeviceSetLimit(cudaLimit which, std::size_t value) {
  return call(__func__, [&] { set_limit(context(), static_cast<CUlimit>(which), value); });
}

cudaError_t cudaDeviceGetLimit(std::size_t* value, cudaLimit which) {
  return call(__func__, [&] { pointee(value) = limit(context(), static_cast<CUlimit>(which)); });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache cache) {
  return call(__func__, [&] { context().settings.cache = static_cast<CUfunc_cache>(cache); });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* cache) {
  return call(__func__,
              [&] { pointee(cache) = static_cast<cudaFuncCache>(context().settings.cache); });
}

// Banks have been four bytes wide since Maxwell, whatever is asked for.
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig) {
  return call(__func__, [] {});
}

cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* banks) {
  return call(__func__, [&] { pointee(banks) = cudaSharedMemBankSizeFourByte; });
}

cudaError_t cudaCtxResetPersistingL2Cache() {
  return call(__func__, [] {});
}

// With no profiler attached, these do nothing in CUDA either.
cudaError_t cudaProfilerStart() {
  return call(__func__, [] {});
}

cudaError_t cudaProfilerStop() {
  return call(__func__, [] {});
}

cudaError_t cudaDeviceSynchronize() {
  return call(__func__, [] { synchronize(context()); });
}

cudaError_t cudaDeviceReset() {
  return query(__func__, [] {
    reset(primary_context(core(), current_ordinal()));
    forget_last_error();
  });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return call(__func__, [&] { write_memory_info(context(), free, total); });
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* status) {
  return query("cudaGetDriverEntryPoint", [&] {
    if (flags == cudaEnableDefault && api::uses_per_thread_stream()) {
      flags = cudaEnablePerThreadDefaultStream;
    }
    pointee(function) = nullptr;
    const Lookup found = find_entry_point(&pointee(name), static_cast<int>(version), flags);
    *function = found.function;
    store_if_wanted(status, static_cast<cudaDriverEntryPointQueryResult>(found.status));
  });
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* status) {
  return cudaGetDriverEntryPointByVersion(name, function, runtime_version(), flags, status);
}

}  // extern "C"

}  // namespace gridlock::cudart
