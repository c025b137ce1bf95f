// Allocating and freeing, and what can be asked about a pointer.
#include <cuda_runtime_api.h>

#include "api/cuda/memory.h"
#include "api/cuda/pointers.h"
#include "api/cuda/streams.h"
#include "api/cudart/registry.h"

namespace gridlock::cudart {
namespace {

using memory::Allocation;

// The result is null if the call fails.
template <class Allocate>
cudaError_t allocating(std::string_view name, void** result, const Allocate& allocate) {
  return call(name, [&] {
    pointee(result) = nullptr;
    *result = pointer_to(allocate());
  });
}

}  // namespace

extern "C" {

cudaError_t cudaMalloc(void** result, std::size_t bytes) {
  return allocating(__func__, result, [&] { return allocate(context(), bytes, Origin::kDevice); });
}

cudaError_t cudaMallocPitch(void** result, std::size_t* pitch, std::size_t width,
                            std::size_t height) {
  return allocating(__func__, result, [&] {
    std::size_t& chosen = pointee(pitch);
    const device::Place rows = allocate_rows(context(), {width, height});
    chosen = rows.row_pitch;
    return rows.address;
  });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* result, cudaExtent extent) {
  return call(__func__, [&] {
    pointee(result) = {nullptr, 0, extent.width, extent.height};
    const device::Place rows =
        allocate_rows(context(), {extent.width, extent.height, extent.depth});
    result->ptr = pointer_to(rows.address);
    result->pitch = rows.row_pitch;
  });
}

cudaError_t cudaMallocManaged(void** result, std::size_t bytes, unsigned flags) {
  return allocating(__func__, result, [&] { return allocate_managed(context(), bytes, flags); });
}

cudaError_t cudaMallocHost(void** result, std::size_t bytes) {
  return allocating(__func__, result, [&] { return allocate(context(), bytes, Origin::kHost); });
}

cudaError_t cudaHostAlloc(void** result, std::size_t bytes, unsigned flags) {
  return allocating(__func__, result,
                    [&] { return allocate(context(), bytes, Origin::kHost, flags); });
}

cudaError_t cudaHostRegister(void* start, std::size_t bytes, unsigned flags) {
  return call(__func__, [&] { register_host_memory(context(), start, bytes, flags); });
}

cudaError_t cudaFree(void* pointer) {
  return call(__func__, [&] { free_device_memory(core(), address_of(pointer)); });
}

cudaError_t cudaFreeHost(void* pointer) {
  return call(__func__, [&] { free_host_memory(core(), address_of(pointer)); });
}

cudaError_t cudaHostUnregister(void* pointer) {
  return call(__func__, [&] { unregister_host_memory(core(), address_of(pointer)); });
}

cudaError_t cudaHostGetDevicePointer(void** result, void* pointer, unsigned) {
  return call(__func__, [&] {
    host_visible_at(core(), address_of(pointer));
    pointee(result) = pointer;
  });
}

cudaError_t cudaHostGetFlags(unsigned* flags, void* pointer) {
  return call(__func__, [&] { pointee(flags) = host_flags(core(), address_of(pointer)); });
}

// Member by member, because the struct is shorter before CUDA 13.
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* result, const void* pointer) {
  return call(__func__, [&] {
    cudaPointerAttributes& attributes = pointee(result);
    const std::optional<PointerInfo> found = describe_pointer(core(), address_of(pointer));
    const Allocation* const allocation = found ? found->allocation : nullptr;
    const bool is_known = allocation != nullptr;
    attributes.device = found ? static_cast<int>(found->device) : cudaInvalidDeviceId;
    attributes.devicePointer = is_known ? const_cast<void*>(pointer) : nullptr;
    attributes.hostPointer =
        !is_known || allocation->host_visible() ? const_cast<void*>(pointer) : nullptr;
    attributes.type = !is_known                                        ? cudaMemoryTypeUnregistered
                      : allocation->kind == Allocation::Kind::kManaged ? cudaMemoryTypeManaged
                      : allocation->kind == Allocation::Kind::kPinned  ? cudaMemoryTypeHost
                                                                       : cudaMemoryTypeDevice;
  });
}

cudaError_t cudaGetSymbolAddress(void** result, const void* symbol) {
  return call(__func__, [&] { pointee(result) = pointer_to(variable_at(symbol).address); });
}

cudaError_t cudaGetSymbolSize(std::size_t* bytes, const void* symbol) {
  return call(__func__, [&] { pointee(bytes) = variable_at(symbol).size; });
}

// Managed memory is always within reach of both sides, so attaching it changes nothing.
cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer, std::size_t, unsigned) {
  return call(__func__, [&] {
    host_visible_at(core(), address_of(pointer));
    uncaptured(stream_of(stream));
  });
}

cudaError_t cudaMallocAsync(void** result, std::size_t bytes, cudaStream_t handle) {
  return allocating(__func__, result, [&] {
    Stream& stream = stream_of(handle);
    return allocate_async(stream, bytes, stream.context.current_pool);
  });
}

cudaError_t cudaMallocFromPoolAsync(void** result, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return allocating(__func__, result,
                    [&] { return allocate_async(stream_of(stream), bytes, pool); });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return call(__func__, [&] { free_async(stream_of(stream), address_of(pointer)); });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return call(__func__, [&] {
    pointee(pool) = create_pool(context(), std::bit_cast<CUmemPoolProps>(pointee(properties)));
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return call(__func__, [&] { destroy_pool(core(), pool); });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int ordinal) {
  return call(__func__, [&] { pointee(pool) = context_used_on(ordinal).default_pool; });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int ordinal) {
  return call(__func__, [&] { pointee(pool) = context_used_on(ordinal).current_pool; });
}

cudaError_t cudaDeviceSetMemPool(int ordinal, cudaMemPool_t pool) {
  return call(__func__, [&] {
    core().pools.share(pool);
    context_used_on(ordinal).current_pool = pool;
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return call(__func__, [&] {
    set_pool_attribute(core().pools[pool], static_cast<CUmemPool_attribute>(attribute), value);
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t handle, cudaMemPoolAttr attribute, void* value) {
  return call(__func__, [&] {
    get_pool_attribute(core().pools[handle], static_cast<CUmemPool_attribute>(attribute), value);
  });
}

// A pool keeps nothing that was freed.
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, std::size_t) {
  return call(__func__, [&] { core().pools.share(pool); });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* rights,
                                 std::size_t count) {
  return call(__func__, [&] {
    set_pool_access(core(), pool,
                    rights_at(reinterpret_cast<const CUmemAccessDesc*>(rights), count));
  });
}

cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t pool,
                                 cudaMemLocation* location) {
  return call(__func__, [&] {
    pointee(flags) = static_cast<cudaMemAccessFlags>(
        pool_access(core().pools[pool], std::bit_cast<CUmemLocation>(pointee(location))));
  });
}

}  // extern "C"

}  // namespace gridlock::cudart
