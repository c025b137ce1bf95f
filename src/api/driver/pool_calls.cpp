// Pools, and allocating in a stream's order.
#include "api/cuda/memory.h"
#include "api/cuda/streams.h"
#include "api/driver/call.h"

namespace gridlock::driver {

extern "C" {

CUresult cuMemAllocAsync(CUdeviceptr* result, std::size_t bytes, CUstream handle) {
  return call(__func__, [&] {
    pointee(result) = 0;
    Stream& stream = stream_of(handle);
    *result = allocate_async(stream, bytes, stream.context.current_pool);
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* result, std::size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
  return call(__func__, [&] {
    pointee(result) = 0;
    *result = allocate_async(stream_of(stream), bytes, pool);
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return call(__func__, [&] { free_async(stream_of(stream), address); });
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return call(__func__, [&] { pointee(pool) = create_pool(context(), pointee(properties)); });
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return call(__func__, [&] { destroy_pool(core(), pool); });
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice ordinal) {
  return call(__func__, [&] { pointee(pool) = context_used_on(ordinal).default_pool; });
}

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice ordinal) {
  return call(__func__, [&] { pointee(pool) = context_used_on(ordinal).current_pool; });
}

CUresult cuDeviceSetMemPool(CUdevice ordinal, CUmemoryPool pool) {
  return call(__func__, [&] {
    core().pools.share(pool);
    context_used_on(ordinal).current_pool = pool;
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return call(__func__, [&] { set_pool_attribute(core().pools[pool], attribute, value); });
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return call(__func__, [&] { get_pool_attribute(core().pools[pool], attribute, value); });
}

// A pool keeps nothing that was freed.
CUresult cuMemPoolTrimTo(CUmemoryPool pool, std::size_t) {
  return call(__func__, [&] { core().pools.share(pool); });
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc* rights, std::size_t count) {
  return call(__func__, [&] { set_pool_access(core(), pool, rights_at(rights, count)); });
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* location) {
  return call(__func__,
              [&] { pointee(flags) = pool_access(core().pools[pool], pointee(location)); });
}

}  // extern "C"
}  // namespace gridlock::driver
