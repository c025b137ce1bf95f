// Copies and memsets.
#include <cuda_runtime_api.h>

#include "api/cudart/nodes.h"

namespace gridlock::cudart {
namespace {

Node peer_node(void* to, int to_device, const void* from, int from_device, std::size_t bytes) {
  require_device(to_device);
  require_device(from_device);
  return copy_1d(to, from, bytes, cudaMemcpyDeviceToDevice);
}

Node peer_node(const cudaMemcpy3DPeerParms& box) {
  require_device(box.dstDevice);
  require_device(box.srcDevice);
  return copy_node({box.srcArray, box.srcPos, box.srcPtr, box.dstArray, box.dstPos, box.dstPtr,
                    box.extent, cudaMemcpyDeviceToDevice});
}

}  // namespace

extern "C" {

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return call(__func__, [&] { transfer(stream_of(nullptr), copy_1d(to, from, bytes, kind)); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return call(__func__, [&] { transfer_async(stream_of(stream), copy_1d(to, from, bytes, kind)); });
}

cudaError_t cudaMemcpy2D(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                         std::size_t width, std::size_t height, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    transfer(stream_of(nullptr), copy_2d(to, to_pitch, from, from_pitch, width, height, kind));
  });
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                              std::size_t from_pitch, std::size_t width, std::size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  return call(__func__, [&] {
    transfer_async(stream_of(stream), copy_2d(to, to_pitch, from, from_pitch, width, height, kind));
  });
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* parameters) {
  return call(__func__, [&] { transfer(stream_of(nullptr), copy_node(pointee(parameters))); });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* parameters, cudaStream_t stream) {
  return call(__func__, [&] { transfer_async(stream_of(stream), copy_node(pointee(parameters))); });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, std::size_t bytes,
                               std::size_t offset, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    transfer(stream_of(nullptr), copy_to_symbol(symbol, from, bytes, offset, kind));
  });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, std::size_t bytes,
                                    std::size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return call(__func__, [&] {
    transfer_async(stream_of(stream), copy_to_symbol(symbol, from, bytes, offset, kind));
  });
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, std::size_t bytes,
                                 std::size_t offset, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    transfer(stream_of(nullptr), copy_from_symbol(to, symbol, bytes, offset, kind));
  });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, std::size_t bytes,
                                      std::size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
  return call(__func__, [&] {
    transfer_async(stream_of(stream), copy_from_symbol(to, symbol, bytes, offset, kind));
  });
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device,
                           std::size_t bytes) {
  return call(__func__, [&] {
    transfer_between(stream_of(nullptr), peer_node(to, to_device, from, from_device, bytes),
                     primary_context(core(), to_device), primary_context(core(), from_device));
  });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                std::size_t bytes, cudaStream_t stream) {
  return call(__func__, [&] {
    transfer_async(stream_of(stream), peer_node(to, to_device, from, from_device, bytes));
  });
}

cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* given) {
  return call(__func__, [&] {
    const cudaMemcpy3DPeerParms& box = pointee(given);
    transfer_between(stream_of(nullptr), peer_node(box), primary_context(core(), box.dstDevice),
                     primary_context(core(), box.srcDevice));
  });
}

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* box, cudaStream_t stream) {
  return call(__func__, [&] { transfer_async(stream_of(stream), peer_node(pointee(box))); });
}

cudaError_t cudaMemset(void* to, int value, std::size_t bytes) {
  return call(__func__, [&] {
    transfer(stream_of(nullptr), memset_node({to, bytes, bytes, 1}, value, {bytes, 1, 1}));
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  return call(__func__, [&] {
    transfer_async(stream_of(stream), memset_node({to, bytes, bytes, 1}, value, {bytes, 1, 1}));
  });
}

cudaError_t cudaMemset2D(void* to, std::size_t pitch, int value, std::size_t width,
                         std::size_t height) {
  return call(__func__, [&] {
    transfer(stream_of(nullptr),
             memset_node({to, pitch, width, height}, value, {width, height, 1}));
  });
}

cudaError_t cudaMemset2DAsync(void* to, std::size_t pitch, int value, std::size_t width,
                              std::size_t height, cudaStream_t stream) {
  return call(__func__, [&] {
    transfer_async(stream_of(stream),
                   memset_node({to, pitch, width, height}, value, {width, height, 1}));
  });
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) {
  return call(__func__, [&] { transfer(stream_of(nullptr), memset_node(to, value, extent)); });
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent,
                              cudaStream_t stream) {
  return call(__func__, [&] { transfer_async(stream_of(stream), memset_node(to, value, extent)); });
}

}  // extern "C"

}  // namespace gridlock::cudart
