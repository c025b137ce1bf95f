// The driver's calls that runtime programs make: queries about the device and its one context.
#include <cuda.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "api/cudart/state/call.h"
#include "api/cudart/state/driver.h"
#include "api/cudart/state/properties.h"
#include "api/cudart/state/streams.h"

namespace gridlock::cudart {
namespace {

CUcontext the_context() { return reinterpret_cast<CUcontext>(0x100); }

// The runtime and the driver number their errors alike.
CUresult driver_call(std::string_view name, Body body) {
  return static_cast<CUresult>(library_call(name, body).error);
}

void require_context(CUcontext context) {
  if (context != the_context()) fail(cudaErrorDeviceUninitialized, "there is no such context");
}

// Only NVIDIA's own code uses these; gridlock's runtime and libraries stand in for the rest of it.
[[noreturn]] void refuse_static_runtime() {
  api::stop(Unsupported(
      "the program links the CUDA runtime, or a CUDA library, statically; build it with "
      "-cudart shared (in CMake, set CMAKE_CUDA_RUNTIME_LIBRARY to Shared)"));
}

}  // namespace

extern "C" {

CUresult cuGetExportTable(const void**, const CUuuid*) { refuse_static_runtime(); }

CUresult cuGetProcAddress_v2(const char* name, void** function, int, cuuint64_t,
                             CUdriverProcAddressQueryResult* status) {
  if (name == nullptr || function == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *function = driver_function(name);
  store_if_wanted(status, *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS
                                               : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  return driver_call(__func__, [&] { require(flags == 0, "the flags must be 0"); });
}

CUresult cuDriverGetVersion(int* version) {
  return driver_call(__func__, [&] { pointee(version) = kDriverVersion; });
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  if (text == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *text = error_text(static_cast<cudaError_t>(error));
  return CUDA_SUCCESS;
}

// Those that gridlock's driver calls return.
CUresult cuGetErrorName(CUresult error, const char** name) {
  constexpr std::pair<CUresult, const char*> kNames[] = {
      {CUDA_SUCCESS, "CUDA_SUCCESS"},
      {CUDA_ERROR_INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE"},
      {CUDA_ERROR_INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE"},
      {CUDA_ERROR_INVALID_CONTEXT, "CUDA_ERROR_INVALID_CONTEXT"},
      {CUDA_ERROR_ILLEGAL_ADDRESS, "CUDA_ERROR_ILLEGAL_ADDRESS"},
      {CUDA_ERROR_LAUNCH_TIMEOUT, "CUDA_ERROR_LAUNCH_TIMEOUT"},
      {CUDA_ERROR_ASSERT, "CUDA_ERROR_ASSERT"},
      {CUDA_ERROR_MISALIGNED_ADDRESS, "CUDA_ERROR_MISALIGNED_ADDRESS"},
      {CUDA_ERROR_LAUNCH_FAILED, "CUDA_ERROR_LAUNCH_FAILED"},
      {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED"}};
  if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *name = nullptr;
  for (const auto& [code, text] : kNames) {
    if (code == error) *name = text;
  }
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int* count) {
  return driver_call(__func__, [&] { pointee(count) = 1; });
}

CUresult cuDeviceGet(CUdevice* result, int ordinal) {
  return driver_call(__func__, [&] {
    require_device(ordinal);
    pointee(result) = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice ordinal) {
  return driver_call(__func__, [&] {
    require_device(ordinal);
    require(size > 0, "the buffer is empty");
    std::snprintf(&pointee(name), size, "%s", device_name().c_str());
  });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice ordinal) {
  return driver_call(__func__, [&] {
    require_device(ordinal);
    std::copy(kUuid.begin(), kUuid.end(), pointee(uuid).bytes);
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice ordinal) {
  return driver_call(__func__, [&] {
    require_device(ordinal);
    const std::optional<int> known = device_attribute(attribute);
    if (!known) fail(cudaErrorInvalidValue, "there is no such attribute");
    pointee(value) = *known;
  });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice ordinal) {
  const CUresult error =
      cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, ordinal);
  return error != CUDA_SUCCESS
             ? error
             : cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, ordinal);
}

CUresult cuDeviceTotalMem_v2(std::size_t* bytes, CUdevice ordinal) {
  return driver_call(__func__, [&] {
    require_device(ordinal);
    pointee(bytes) = device::kMemoryBytes;
  });
}

CUresult cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return driver_call(__func__, [&] { write_memory_info(free, total); });
}

// The primary context is the only one, and is current on every thread.
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice ordinal) {
  return driver_call(__func__, [&] {
    require_device(ordinal);
    pointee(context) = the_context();
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice ordinal) {
  return driver_call(__func__, [&] { require_device(ordinal); });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice ordinal, unsigned* flags, int* is_active) {
  return driver_call(__func__, [&] {
    require_device(ordinal);
    pointee(flags) = CU_CTX_MAP_HOST;
    pointee(is_active) = 1;
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return driver_call(__func__, [&] { pointee(context) = the_context(); });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return driver_call(__func__, [&] {
    if (context != nullptr) require_context(context);
  });
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  return driver_call(__func__, [&] { require_context(context); });
}

CUresult cuCtxPopCurrent_v2(CUcontext* context) {
  return driver_call(__func__, [&] { store_if_wanted(context, the_context()); });
}

CUresult cuCtxGetDevice(CUdevice* ordinal) {
  return driver_call(__func__, [&] { pointee(ordinal) = 0; });
}

CUresult cuCtxSynchronize() {
  return driver_call(__func__, [] { synchronize_device(); });
}

// These ignore their context, so a caller of the older form, which has none, may get them too.
CUresult cuCtxGetDevice_v2(CUdevice* ordinal, CUcontext) { return cuCtxGetDevice(ordinal); }
CUresult cuCtxSynchronize_v2(CUcontext) { return cuCtxSynchronize(); }

}  // extern "C"
}  // namespace gridlock::cudart
