// Copies and memsets.
#include <cuda_runtime_api.h>

#include "api/cudart/per_thread.h"
#include "api/cudart/state/properties.h"
#include "api/cudart/state/transfers.h"

namespace gridlock::cudart {
namespace {

Node peer_node(void* to, int to_device, const void* from, int from_device, std::size_t bytes) {
  require_device(to_device);
  require_device(from_device);
  return copy_node(copy_1d(to, from, bytes, cudaMemcpyDeviceToDevice));
}

}  // namespace

extern "C" {

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return call(__func__, [&] { transfer(copy_node(copy_1d(to, from, bytes, kind))); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return call(__func__, [&] { transfer_async(copy_node(copy_1d(to, from, bytes, kind)), stream); });
}

cudaError_t cudaMemcpy2D(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                         std::size_t width, std::size_t height, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    transfer(copy_node(copy_2d(to, to_pitch, from, from_pitch, width, height, kind)));
  });
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                              std::size_t from_pitch, std::size_t width, std::size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  return call(__func__, [&] {
    transfer_async(copy_node(copy_2d(to, to_pitch, from, from_pitch, width, height, kind)), stream);
  });
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* parameters) {
  return call(__func__, [&] { transfer(copy_node(pointee(parameters))); });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* parameters, cudaStream_t stream) {
  return call(__func__, [&] { transfer_async(copy_node(pointee(parameters)), stream); });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, std::size_t bytes,
                               std::size_t offset, cudaMemcpyKind kind) {
  return call(__func__,
              [&] { transfer(copy_node(copy_to_symbol(symbol, from, bytes, offset, kind))); });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, std::size_t bytes,
                                    std::size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return call(__func__, [&] {
    transfer_async(copy_node(copy_to_symbol(symbol, from, bytes, offset, kind)), stream);
  });
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, std::size_t bytes,
                                 std::size_t offset, cudaMemcpyKind kind) {
  return call(__func__,
              [&] { transfer(copy_node(copy_from_symbol(to, symbol, bytes, offset, kind))); });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, std::size_t bytes,
                                      std::size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
  return call(__func__, [&] {
    transfer_async(copy_node(copy_from_symbol(to, symbol, bytes, offset, kind)), stream);
  });
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device,
                           std::size_t bytes) {
  return call(__func__, [&] { transfer(peer_node(to, to_device, from, from_device, bytes)); });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                std::size_t bytes, cudaStream_t stream) {
  return call(__func__,
              [&] { transfer_async(peer_node(to, to_device, from, from_device, bytes), stream); });
}

cudaError_t cudaMemset(void* to, int value, std::size_t bytes) {
  return call(__func__, [&] {
    transfer(memset_node({to, bytes, bytes, 1}, value, {bytes, 1, 1}));
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  return call(__func__, [&] {
    transfer_async(memset_node({to, bytes, bytes, 1}, value, {bytes, 1, 1}), stream);
  });
}

cudaError_t cudaMemset2D(void* to, std::size_t pitch, int value, std::size_t width,
                         std::size_t height) {
  return call(__func__, [&] {
    transfer(memset_node({to, pitch, width, height}, value, {width, height, 1}));
  });
}

cudaError_t cudaMemset2DAsync(void* to, std::size_t pitch, int value, std::size_t width,
                              std::size_t height, cudaStream_t stream) {
  return call(__func__, [&] {
    transfer_async(memset_node({to, pitch, width, height}, value, {width, height, 1}), stream);
  });
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) {
  return call(__func__, [&] { transfer(memset_node(to, value, extent)); });
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent,
                              cudaStream_t stream) {
  return call(__func__, [&] { transfer_async(memset_node(to, value, extent), stream); });
}

}  // extern "C"

GRIDLOCK_PER_THREAD(cudaMemcpy, _ptds);
GRIDLOCK_PER_THREAD(cudaMemcpyAsync, _ptsz);
GRIDLOCK_PER_THREAD(cudaMemcpy2D, _ptds);
GRIDLOCK_PER_THREAD(cudaMemcpy2DAsync, _ptsz);
GRIDLOCK_PER_THREAD(cudaMemcpy3D, _ptds);
GRIDLOCK_PER_THREAD(cudaMemcpy3DAsync, _ptsz);
GRIDLOCK_PER_THREAD(cudaMemcpyToSymbol, _ptds);
GRIDLOCK_PER_THREAD(cudaMemcpyToSymbolAsync, _ptsz);
GRIDLOCK_PER_THREAD(cudaMemcpyFromSymbol, _ptds);
GRIDLOCK_PER_THREAD(cudaMemcpyFromSymbolAsync, _ptsz);
GRIDLOCK_PER_THREAD(cudaMemset, _ptds);
GRIDLOCK_PER_THREAD(cudaMemsetAsync, _ptsz);
GRIDLOCK_PER_THREAD(cudaMemset2D, _ptds);
GRIDLOCK_PER_THREAD(cudaMemset2DAsync, _ptsz);
GRIDLOCK_PER_THREAD(cudaMemset3D, _ptds);
GRIDLOCK_PER_THREAD(cudaMemset3DAsync, _ptsz);

}  // namespace gridlock::cudart
