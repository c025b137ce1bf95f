// Allocating and freeing, and what can be asked about a pointer.
#include <cuda_runtime_api.h>

#include <algorithm>

#include "api/cudart/per_thread.h"
#include "api/cudart/state/allocations.h"
#include "api/cudart/state/modules.h"
#include "api/cudart/state/properties.h"
#include "api/cudart/state/streams.h"

namespace gridlock::cudart {
namespace {

using memory::Allocation;

constexpr std::size_t kPitchAlignment = 512;

void allocate_into(void** result, std::size_t bytes, Origin origin, unsigned flags = 0) {
  pointee(result) = nullptr;
  require_no_capture();
  *result = allocate(bytes, origin, flags);
}

// Returns the pitch.
std::size_t allocate_rows(void** result, const cudaExtent& extent) {
  constexpr std::size_t kTooMuch = device::kMemoryBytes + 1;
  const std::size_t pitch =
      (std::min(extent.width, kTooMuch) + kPitchAlignment - 1) / kPitchAlignment * kPitchAlignment;
  std::size_t bytes = 0;
  const bool overflows = __builtin_mul_overflow(pitch, extent.height, &bytes) ||
                         __builtin_mul_overflow(bytes, extent.depth, &bytes);
  allocate_into(result, overflows ? kTooMuch : bytes, Origin::kDevice);
  return pitch;
}

const Allocation& host_visible_at(const void* pointer) {
  const Allocation* const allocation = device().find(address_of(pointer));
  require(allocation != nullptr && allocation->host_visible(), "the memory is not pinned");
  return *allocation;
}

bool is_flag(cudaMemPoolAttr attribute) {
  return attribute <= cudaMemPoolReuseAllowInternalDependencies;
}

}  // namespace

extern "C" {

cudaError_t cudaMalloc(void** result, std::size_t bytes) {
  return call(__func__, [&] { allocate_into(result, bytes, Origin::kDevice); });
}

cudaError_t cudaMallocPitch(void** result, std::size_t* pitch, std::size_t width,
                            std::size_t height) {
  return call(__func__, [&] {
    std::size_t& chosen = pointee(pitch);
    chosen = allocate_rows(result, {width, height, 1});
  });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* result, cudaExtent extent) {
  return call(__func__, [&] {
    pointee(result) = {nullptr, 0, extent.width, extent.height};
    result->pitch = allocate_rows(&result->ptr, extent);
  });
}

cudaError_t cudaMallocManaged(void** result, std::size_t bytes, unsigned flags) {
  return call(__func__, [&] {
    require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost, "there is no such flag");
    allocate_into(result, bytes, Origin::kManaged);
  });
}

cudaError_t cudaMallocHost(void** result, std::size_t bytes) {
  return call(__func__, [&] { allocate_into(result, bytes, Origin::kHost); });
}

cudaError_t cudaHostAlloc(void** result, std::size_t bytes, unsigned flags) {
  return call(__func__, [&] { allocate_into(result, bytes, Origin::kHost, flags); });
}

cudaError_t cudaHostRegister(void* start, std::size_t bytes, unsigned flags) {
  return call(__func__, [&] {
    if ((flags & cudaHostRegisterReadOnly) != 0) {
      fail(cudaErrorNotSupported, "the device can't register read-only memory");
    }
    register_host_memory(start, bytes, flags);
  });
}

cudaError_t cudaFree(void* pointer) {
  return call(__func__, [&] {
    if (pointer == nullptr) return;
    Block* const block = find_block(pointer);
    require(
        block != nullptr && (block->origin == Origin::kDevice || block->origin == Origin::kManaged),
        "the pointer is not the start of a live allocation on the device");
    free_block(*block);
  });
}

cudaError_t cudaFreeHost(void* pointer) {
  return call(__func__, [&] {
    if (pointer == nullptr) return;
    Block* const block = find_block(pointer);
    require(block != nullptr && block->origin == Origin::kHost,
            "the pointer is not the start of live memory from cudaMallocHost or cudaHostAlloc");
    free_block(*block);
  });
}

cudaError_t cudaHostUnregister(void* pointer) {
  return call(__func__, [&] {
    Block* const block = find_block(pointer);
    if (block == nullptr || block->origin != Origin::kRegistered) {
      fail(cudaErrorHostMemoryNotRegistered, "the pointer is not the start of registered memory");
    }
    free_block(*block);
  });
}

cudaError_t cudaHostGetDevicePointer(void** result, void* pointer, unsigned) {
  return call(__func__, [&] {
    host_visible_at(pointer);
    pointee(result) = pointer;
  });
}

cudaError_t cudaHostGetFlags(unsigned* flags, void* pointer) {
  return call(__func__, [&] {
    const Block* const block = find_block(pointer_to(host_visible_at(pointer).address));
    pointee(flags) = pointee(block).flags | cudaHostAllocMapped;
  });
}

// Member by member, because the struct is shorter before CUDA 13.
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* result, const void* pointer) {
  return call(__func__, [&] {
    cudaPointerAttributes& attributes = pointee(result);
    const Allocation* const allocation = device().find(address_of(pointer));
    const bool is_known = allocation != nullptr;
    attributes.device = is_known ? 0 : cudaInvalidDeviceId;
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
    host_visible_at(pointer);
    uncaptured_stream(stream);
  });
}

cudaError_t cudaMallocAsync(void** result, std::size_t bytes, cudaStream_t stream) {
  return call(__func__, [&] {
    pointee(result) = nullptr;
    *result = allocate_async(bytes, current_pool(), stream);
  });
}

cudaError_t cudaMallocFromPoolAsync(void** result, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return call(__func__, [&] {
    pointee(result) = nullptr;
    *result = allocate_async(bytes, pool, stream);
  });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return call(__func__, [&] { free_async(pointer, stream); });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return call(__func__, [&] {
    if (pointee(properties).location.type != cudaMemLocationTypeDevice) {
      throw Unsupported("a memory pool that is not on the device is not supported");
    }
    require_device(properties->location.id);
    pointee(pool) = pools().add();
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return call(__func__, [&] {
    require(pool != default_pool(), "the default pool can't be destroyed");
    pools().remove(pool);
    if (current_pool() == pool) current_pool() = default_pool();
  });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int ordinal) {
  return call(__func__, [&] {
    require_device(ordinal);
    pointee(pool) = default_pool();
  });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int ordinal) {
  return call(__func__, [&] {
    require_device(ordinal);
    pointee(pool) = current_pool();
  });
}

cudaError_t cudaDeviceSetMemPool(int ordinal, cudaMemPool_t pool) {
  return call(__func__, [&] {
    require_device(ordinal);
    pools().share(pool);
    current_pool() = pool;
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return call(__func__, [&] {
    pools()[pool].attributes[attribute] = is_flag(attribute)
                                              ? pointee(static_cast<unsigned*>(value))
                                              : pointee(static_cast<std::uint64_t*>(value));
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t handle, cudaMemPoolAttr attribute, void* value) {
  return call(__func__, [&] {
    Pool& pool = pools()[handle];
    pool.attributes[cudaMemPoolAttrUsedMemCurrent] = pool.used;
    pool.attributes[cudaMemPoolAttrReservedMemCurrent] = pool.used;
    if (is_flag(attribute)) {
      pointee(static_cast<unsigned*>(value)) = pool.attributes[attribute];
    } else {
      pointee(static_cast<std::uint64_t*>(value)) = pool.attributes[attribute];
    }
  });
}

// A pool keeps nothing that was freed, and the one device can always reach it.
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, std::size_t) {
  return call(__func__, [&] { pools().share(pool); });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* rights,
                                 std::size_t count) {
  return call(__func__, [&] {
    pools().share(pool);
    for (std::size_t i = 0; i < count; ++i) require_device((&pointee(rights))[i].location.id);
  });
}

}  // extern "C"

GRIDLOCK_PER_THREAD(cudaStreamAttachMemAsync, _ptsz);
GRIDLOCK_PER_THREAD(cudaMallocAsync, _ptsz);
GRIDLOCK_PER_THREAD(cudaMallocFromPoolAsync, _ptsz);
GRIDLOCK_PER_THREAD(cudaFreeAsync, _ptsz);

}  // namespace gridlock::cudart
