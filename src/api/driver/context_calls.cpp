// Contexts, and which is current on a thread.
#include "api/common/process.h"
#include "api/driver/call.h"

namespace gridlock::driver {

extern "C" {

CUresult cuCtxCreate_v2(CUcontext* result, unsigned flags, CUdevice ordinal) {
  return query(__func__, [&] {
    CUcontext& handle = pointee(result);
    handle = context_stack().emplace_back(&create_context(core(), ordinal, flags))->handle;
  });
}

CUresult cuCtxCreate_v3(CUcontext* result, CUexecAffinityParam*, int affinities, unsigned flags,
                        CUdevice ordinal) {
  if (affinities != 0) api::stop(Unsupported("a context with an affinity is not supported"));
  return cuCtxCreate_v2(result, flags, ordinal);
}

#if CUDA_VERSION >= 12050
CUresult cuCtxCreate_v4(CUcontext* result, CUctxCreateParams* parameters, unsigned flags,
                        CUdevice ordinal) {
  const CUctxCreateParams given = parameters != nullptr ? *parameters : CUctxCreateParams{};
  if (given.cigParams != nullptr) {
    api::stop(Unsupported("a context that is shared with graphics is not supported"));
  }
  return cuCtxCreate_v3(result, given.execAffinityParams, given.numExecAffinityParams, flags,
                        ordinal);
}
#endif

CUresult cuCtxDestroy_v2(CUcontext handle) {
  return query(__func__, [&] {
    cuda::require(handle != nullptr, "the context is null");
    Context& doomed = require_alive(core().contexts[handle]);
    destroy(doomed);
    if (!context_stack().empty() && context_stack().back() == &doomed) context_stack().pop_back();
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* result, CUdevice ordinal) {
  return query(__func__, [&] {
    Context& primary = primary_context(core(), ordinal);
    pointee(result) = primary.handle;
    ++primary.retains;
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice ordinal) {
  return query(__func__, [&] { release_primary_context(primary_context(core(), ordinal)); });
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice ordinal) {
  return query(__func__, [&] { reset(primary_context(core(), ordinal)); });
}

CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice ordinal, unsigned flags) {
  return query(__func__, [&] { set_flags(primary_context(core(), ordinal), flags); });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice ordinal, unsigned* flags, int* is_active) {
  return query(__func__, [&] {
    const Context& primary = primary_context(core(), ordinal);
    pointee(flags) = primary.settings.flags;
    pointee(is_active) = primary.retains > 0 || primary.is_used_by_runtime ? 1 : 0;
  });
}

CUresult cuCtxGetCurrent(CUcontext* result) {
  return query(__func__, [&] {
    pointee(result) = context_stack().empty() ? nullptr : context_stack().back()->handle;
  });
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  return query(__func__, [&] {
    Context* const next = handle == nullptr ? nullptr : &context_of(handle);
    if (!context_stack().empty()) context_stack().pop_back();
    if (next != nullptr) context_stack().push_back(next);
  });
}

CUresult cuCtxPushCurrent_v2(CUcontext handle) {
  return query(__func__, [&] {
    cuda::require(handle != nullptr, "the context is null");
    context_stack().push_back(&require_alive(core().contexts[handle]));
  });
}

CUresult cuCtxPopCurrent_v2(CUcontext* result) {
  return query(__func__, [&] {
    if (context_stack().empty()) fail(CUDA_ERROR_INVALID_CONTEXT, "there is no context to pop");
    store_if_wanted(result, context_stack().back()->handle);
    context_stack().pop_back();
  });
}

CUresult cuCtxGetDevice_v2(CUdevice* ordinal, CUcontext handle) {
  return query(__func__,
               [&] { pointee(ordinal) = static_cast<int>(context_of(handle).device.ordinal); });
}

CUresult cuCtxGetDevice(CUdevice* ordinal) { return cuCtxGetDevice_v2(ordinal, nullptr); }

CUresult cuCtxSynchronize_v2(CUcontext handle) {
  return call(__func__, [&] { synchronize(context_of(handle)); });
}

CUresult cuCtxSynchronize() { return cuCtxSynchronize_v2(nullptr); }

CUresult cuCtxGetFlags(unsigned* flags) {
  return query(__func__, [&] { pointee(flags) = context().settings.flags; });
}

CUresult cuCtxSetLimit(CUlimit which, std::size_t value) {
  return call(__func__, [&] { set_limit(context(), which, value); });
}

CUresult cuCtxGetLimit(std::size_t* value, CUlimit which) {
  return call(__func__, [&] { pointee(value) = limit(context(), which); });
}

CUresult cuCtxSetCacheConfig(CUfunc_cache cache) {
  return call(__func__, [&] { context().settings.cache = cache; });
}

CUresult cuCtxGetCacheConfig(CUfunc_cache* cache) {
  return call(__func__, [&] { pointee(cache) = context().settings.cache; });
}

CUresult cuCtxSetFlags(unsigned flags) {
  return query(__func__, [&] { set_flags(context(), flags); });
}

CUresult cuCtxGetId(CUcontext handle, unsigned long long* id) {
  return query(__func__, [&] { pointee(id) = address_of(context_of(handle).handle); });
}

// The version of the interface that made it, which has been the same since CUDA 3.2.
CUresult cuCtxGetApiVersion(CUcontext handle, unsigned* version) {
  return query(__func__, [&] {
    context_of(handle);
    pointee(version) = 3020;
  });
}

CUresult cuCtxResetPersistingL2Cache() {
  return call(__func__, [&] { context(); });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  return call(__func__, [&] {
    if (&context().device == &context_of(peer).device)
      fail(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "a device is not its own peer");
    enable_peer_access(context(), context_of(peer), flags);
  });
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  return call(__func__, [&] { disable_peer_access(context(), context_of(peer)); });
}

}  // extern "C"
}  // namespace gridlock::driver
