// The device as a whole: errors, properties, flags and limits.
#include <cuda_runtime_api.h>

#include <array>
#include <cstdio>

#include "api/cudart/per_thread.h"
#include "api/cudart/state/allocations.h"
#include "api/cudart/state/driver.h"
#include "api/cudart/state/modules.h"
#include "api/cudart/state/properties.h"
#include "api/cudart/state/streams.h"

namespace gridlock::cudart {
namespace {

constexpr const char* kBusId = "0000:00:00.0";

// Only the heap's size changes what a kernel does; the rest is kept to be read back.
struct Configuration {
  std::array<std::size_t, 7> limits{1024, 8'650'752, 8 << 20, 2, 2048, 64, 0};  // by cudaLimit
  unsigned flags = cudaDeviceMapHost;
  cudaFuncCache cache = cudaFuncCachePreferNone;
};
Configuration configuration;

std::size_t& limit_named(cudaLimit limit) {
  if (static_cast<std::size_t>(limit) >= configuration.limits.size()) {
    fail(cudaErrorUnsupportedLimit, "there is no such limit");
  }
  return configuration.limits[limit];
}

void set_flags(unsigned flags) {
  require((flags & ~cudaDeviceMask) == 0, "there is no such flag");
  configuration.flags = flags | cudaDeviceMapHost;
}

}  // namespace

extern "C" {

cudaError_t cudaGetLastError() { return last_error(true); }
cudaError_t cudaPeekAtLastError() { return last_error(false); }
const char* cudaGetErrorName(cudaError_t error) { return error_name(error); }
const char* cudaGetErrorString(cudaError_t error) { return error_text(error); }

cudaError_t cudaDriverGetVersion(int* version) {
  return query(__func__, [&] { pointee(version) = kDriverVersion; });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return query(__func__, [&] { pointee(count) = 1; });
}

cudaError_t cudaGetDevice(int* ordinal) {
  return query(__func__, [&] { pointee(ordinal) = 0; });
}

cudaError_t cudaSetDevice(int ordinal) {
  return query(__func__, [&] { require_device(ordinal); });
}

cudaError_t cudaInitDevice(int ordinal, unsigned device_flags, unsigned flags) {
  return query(__func__, [&] {
    require_device(ordinal);
    if ((flags & cudaInitDeviceFlagsAreValid) != 0) set_flags(device_flags);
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
  return query(__func__, [&] {
    require_device(ordinal);
    const std::optional<int> known = device_attribute(attribute);
    if (!known) fail(cudaErrorInvalidValue, "there is no such attribute");
    pointee(value) = *known;
  });
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int size, int ordinal) {
  return query(__func__, [&] {
    require_device(ordinal);
    require(size > 0, "the buffer is empty");
    std::snprintf(&pointee(text), size, "%s", kBusId);
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int ordinal, int peer) {
  return query(__func__, [&] {
    require_device(ordinal);
    require_device(peer);
    pointee(can) = 0;
  });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return query(__func__, [&] { set_flags(flags); });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return query(__func__, [&] { pointee(flags) = configuration.flags; });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, std::size_t value) {
  return call(__func__, [&] {
    limit_named(limit) = value;
    if (limit == cudaLimitMallocHeapSize) device().set_heap_limit(value);
  });
}

cudaError_t cudaDeviceGetLimit(std::size_t* value, cudaLimit limit) {
  return call(__func__, [&] { pointee(value) = limit_named(limit); });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache cache) {
  return call(__func__, [&] { configuration.cache = cache; });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* cache) {
  return call(__func__, [&] { pointee(cache) = configuration.cache; });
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
  return call(__func__, [] { synchronize_device(); });
}

cudaError_t cudaDeviceReset() {
  return query(__func__, [] {
    synchronize_device();
    executable_graphs().clear();
    free_all_blocks();
    streams().clear();
    events().clear();
    unload_modules();
    configuration = {};
    device().set_heap_limit(configuration.limits[cudaLimitMallocHeapSize]);
    device().clear_fault();
    forget_last_error();
  });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return call(__func__, [&] { write_memory_info(free, total); });
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long,
                                    cudaDriverEntryPointQueryResult* status) {
  return query(__func__, [&] {
    pointee(function) = driver_function(&pointee(name));
    store_if_wanted(status, *function != nullptr ? cudaDriverEntryPointSuccess
                                                 : cudaDriverEntryPointSymbolNotFound);
  });
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* status) {
  return cudaGetDriverEntryPoint(name, function, flags, status);
}

}  // extern "C"

GRIDLOCK_PER_THREAD(cudaGetDriverEntryPoint, _ptsz);
GRIDLOCK_PER_THREAD(cudaGetDriverEntryPointByVersion, _ptsz);

}  // namespace gridlock::cudart
