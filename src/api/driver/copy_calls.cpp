// Copies and memsets.
#include <bit>

#include "api/cuda/arrays.h"
#include "api/cuda/transfers.h"
#include "api/driver/call.h"

namespace gridlock::driver {
namespace {

CopyEnd on_device(CUdeviceptr address) { return {address, CU_MEMORYTYPE_DEVICE}; }
CopyEnd on_host(const void* pointer) { return {address_of(pointer), CU_MEMORYTYPE_HOST}; }

CopyEnd in_array(CUarray array, std::size_t offset, std::size_t bytes) {
  return on_device(bytes_in(core().arrays[array], offset, 0, bytes));
}

Node copy(const CopyEnd& to, const CopyEnd& from, std::size_t bytes) {
  return copy_node(core(), copy_of(to, from, bytes));
}

Node copy(const CUDA_MEMCPY2D& rows) {
  CUDA_MEMCPY3D box = copy_of({rows.dstDevice, rows.dstMemoryType, rows.dstPitch, rows.dstArray},
                              {rows.srcDevice, rows.srcMemoryType, rows.srcPitch, rows.srcArray},
                              rows.WidthInBytes, rows.Height);
  box.dstHost = rows.dstHost;
  box.dstXInBytes = rows.dstXInBytes;
  box.dstY = rows.dstY;
  box.srcHost = rows.srcHost;
  box.srcXInBytes = rows.srcXInBytes;
  box.srcY = rows.srcY;
  return copy_node(core(), box);
}

// The two differ only in the contexts, which stand where the plain one has nothing.
Node copy(const CUDA_MEMCPY3D_PEER& between) {
  return copy_node(core(), std::bit_cast<CUDA_MEMCPY3D>(between));
}

template <class Element>
Node fill(CUdeviceptr to, Element value, std::size_t width, std::size_t height = 1,
          std::size_t pitch = 0) {
  return memset_node(core(), {to, pitch, value, sizeof value, width, height});
}

}  // namespace

extern "C" {

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  return call(__func__, [&] { transfer(stream_of(nullptr), copy({to}, {from}, bytes)); });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return call(__func__, [&] { transfer_async(stream_of(stream), copy({to}, {from}, bytes)); });
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, std::size_t bytes) {
  return call(__func__,
              [&] { transfer(stream_of(nullptr), copy(on_device(to), on_host(from), bytes)); });
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, std::size_t bytes,
                              CUstream stream) {
  return call(__func__, [&] {
    transfer_async(stream_of(stream), copy(on_device(to), on_host(from), bytes));
  });
}

CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr from, std::size_t bytes) {
  return call(__func__,
              [&] { transfer(stream_of(nullptr), copy(on_host(to), on_device(from), bytes)); });
}

CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return call(__func__, [&] {
    transfer_async(stream_of(stream), copy(on_host(to), on_device(from), bytes));
  });
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  return call(__func__,
              [&] { transfer(stream_of(nullptr), copy(on_device(to), on_device(from), bytes)); });
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, std::size_t bytes,
                              CUstream stream) {
  return call(__func__, [&] {
    transfer_async(stream_of(stream), copy(on_device(to), on_device(from), bytes));
  });
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D* parameters) {
  return call(__func__, [&] { transfer(stream_of(nullptr), copy(pointee(parameters))); });
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* parameters, CUstream stream) {
  return call(__func__, [&] { transfer_async(stream_of(stream), copy(pointee(parameters))); });
}

CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D* parameters) {
  return call(__func__,
              [&] { transfer(stream_of(nullptr), copy_node(core(), pointee(parameters))); });
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D* parameters, CUstream stream) {
  return call(__func__,
              [&] { transfer_async(stream_of(stream), copy_node(core(), pointee(parameters))); });
}

CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D* parameters) {
  return call(__func__, [&] { transfer(stream_of(nullptr), copy(pointee(parameters))); });
}

CUresult cuMemcpyHtoA_v2(CUarray to, std::size_t offset, const void* from, std::size_t bytes) {
  return call(__func__, [&] {
    transfer(stream_of(nullptr), copy(in_array(to, offset, bytes), on_host(from), bytes));
  });
}

CUresult cuMemcpyHtoAAsync_v2(CUarray to, std::size_t offset, const void* from, std::size_t bytes,
                              CUstream stream) {
  return call(__func__, [&] {
    transfer_async(stream_of(stream), copy(in_array(to, offset, bytes), on_host(from), bytes));
  });
}

CUresult cuMemcpyAtoH_v2(void* to, CUarray from, std::size_t offset, std::size_t bytes) {
  return call(__func__, [&] {
    transfer(stream_of(nullptr), copy(on_host(to), in_array(from, offset, bytes), bytes));
  });
}

CUresult cuMemcpyAtoHAsync_v2(void* to, CUarray from, std::size_t offset, std::size_t bytes,
                              CUstream stream) {
  return call(__func__, [&] {
    transfer_async(stream_of(stream), copy(on_host(to), in_array(from, offset, bytes), bytes));
  });
}

CUresult cuMemcpyDtoA_v2(CUarray to, std::size_t offset, CUdeviceptr from, std::size_t bytes) {
  return call(__func__, [&] {
    transfer(stream_of(nullptr), copy(in_array(to, offset, bytes), on_device(from), bytes));
  });
}

CUresult cuMemcpyAtoD_v2(CUdeviceptr to, CUarray from, std::size_t offset, std::size_t bytes) {
  return call(__func__, [&] {
    transfer(stream_of(nullptr), copy(on_device(to), in_array(from, offset, bytes), bytes));
  });
}

CUresult cuMemcpyAtoA_v2(CUarray to, std::size_t to_offset, CUarray from, std::size_t from_offset,
                         std::size_t bytes) {
  return call(__func__, [&] {
    transfer(stream_of(nullptr),
             copy(in_array(to, to_offset, bytes), in_array(from, from_offset, bytes), bytes));
  });
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, std::size_t bytes) {
  return call(__func__, [&] {
    transfer_between(stream_of(nullptr), copy(on_device(to), on_device(from), bytes),
                     context_of(to_context), context_of(from_context));
  });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, std::size_t bytes, CUstream stream) {
  return call(__func__, [&] {
    context_of(to_context);
    context_of(from_context);
    transfer_async(stream_of(stream), copy(on_device(to), on_device(from), bytes));
  });
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER* given) {
  return call(__func__, [&] {
    const CUDA_MEMCPY3D_PEER& box = pointee(given);
    transfer_between(stream_of(nullptr), copy(box), context_of(box.dstContext),
                     context_of(box.srcContext));
  });
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER* box, CUstream stream) {
  return call(__func__, [&] { transfer_async(stream_of(stream), copy(pointee(box))); });
}

CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char value, std::size_t count) {
  return call(__func__, [&] { transfer(stream_of(nullptr), fill(to, value, count)); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t count, CUstream stream) {
  return call(__func__, [&] { transfer_async(stream_of(stream), fill(to, value, count)); });
}

CUresult cuMemsetD16_v2(CUdeviceptr to, unsigned short value, std::size_t count) {
  return call(__func__, [&] { transfer(stream_of(nullptr), fill(to, value, count)); });
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, std::size_t count,
                          CUstream stream) {
  return call(__func__, [&] { transfer_async(stream_of(stream), fill(to, value, count)); });
}

CUresult cuMemsetD32_v2(CUdeviceptr to, unsigned value, std::size_t count) {
  return call(__func__, [&] { transfer(stream_of(nullptr), fill(to, value, count)); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, std::size_t count, CUstream stream) {
  return call(__func__, [&] { transfer_async(stream_of(stream), fill(to, value, count)); });
}

CUresult cuMemsetD2D8_v2(CUdeviceptr to, std::size_t pitch, unsigned char value, std::size_t width,
                         std::size_t height) {
  return call(__func__,
              [&] { transfer(stream_of(nullptr), fill(to, value, width, height, pitch)); });
}

CUresult cuMemsetD2D8Async(CUdeviceptr to, std::size_t pitch, unsigned char value,
                           std::size_t width, std::size_t height, CUstream stream) {
  return call(__func__,
              [&] { transfer_async(stream_of(stream), fill(to, value, width, height, pitch)); });
}

CUresult cuMemsetD2D16_v2(CUdeviceptr to, std::size_t pitch, unsigned short value,
                          std::size_t width, std::size_t height) {
  return call(__func__,
              [&] { transfer(stream_of(nullptr), fill(to, value, width, height, pitch)); });
}

CUresult cuMemsetD2D16Async(CUdeviceptr to, std::size_t pitch, unsigned short value,
                            std::size_t width, std::size_t height, CUstream stream) {
  return call(__func__,
              [&] { transfer_async(stream_of(stream), fill(to, value, width, height, pitch)); });
}

CUresult cuMemsetD2D32_v2(CUdeviceptr to, std::size_t pitch, unsigned value, std::size_t width,
                          std::size_t height) {
  return call(__func__,
              [&] { transfer(stream_of(nullptr), fill(to, value, width, height, pitch)); });
}

CUresult cuMemsetD2D32Async(CUdeviceptr to, std::size_t pitch, unsigned value, std::size_t width,
                            std::size_t height, CUstream stream) {
  return call(__func__,
              [&] { transfer_async(stream_of(stream), fill(to, value, width, height, pitch)); });
}

}  // extern "C"
}  // namespace gridlock::driver
