// Arrays, and copies to and from them.
#include <cuda_runtime_api.h>

#include "api/cudart/arrays.h"
#include "api/cudart/nodes.h"

namespace gridlock::cudart {
namespace {

CUDA_ARRAY3D_DESCRIPTOR shape_of(const cudaChannelFormatDesc* channels, cudaExtent extent,
                                 unsigned flags) {
  const auto [format, count] = to_driver(pointee(channels));
  return {extent.width, extent.height, extent.depth, format, count, flags};
}

void new_array(cudaArray_t* result, const CUDA_ARRAY3D_DESCRIPTOR& shape) {
  pointee(result) = nullptr;
  *result = to_runtime(create_array(context(), shape));
}

// One end of a copy of rows. Unlike in cudaMemcpy3D, x counts bytes.
struct Corner {
  void* pointer;
  std::size_t pitch;
  bool is_in_array = false;
};

struct Rows {
  std::size_t width;
  std::size_t height;
  cudaMemcpyKind kind;

  Corner in(cudaArray_const_t array, std::size_t x, std::size_t y) const {
    const device::Place place = place_in(array_of(array), {x, y, 0}, {width, height});
    return {pointer_to(place.address), place.row_pitch, true};
  }

  // For the old calls, whose one run of bytes goes on in the array's next row.
  Corner from(cudaArray_const_t array, std::size_t x, std::size_t y) const {
    return {pointer_to(bytes_in(array_of(array), x, y, width)), width, true};
  }

  Node copy(const Corner& to, const Corner& source) const {
    require_direction(kind, to.is_in_array, source.is_in_array);
    return copy_2d(to.pointer, to.pitch, source.pointer, source.pitch, width, height, kind);
  }
};

Corner at(const void* pointer, std::size_t pitch) { return {const_cast<void*>(pointer), pitch}; }

}  // namespace

extern "C" {

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

cudaError_t cudaMallocArray(cudaArray_t* result, const cudaChannelFormatDesc* channels,
                            std::size_t width, std::size_t height, unsigned flags) {
  return call(__func__, [&] { new_array(result, shape_of(channels, {width, height, 0}, flags)); });
}

cudaError_t cudaMalloc3DArray(cudaArray_t* result, const cudaChannelFormatDesc* channels,
                              cudaExtent extent, unsigned flags) {
  return call(__func__, [&] { new_array(result, shape_of(channels, extent, flags)); });
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t* result,
                                     const cudaChannelFormatDesc* channels, cudaExtent extent,
                                     unsigned levels, unsigned flags) {
  return call(__func__, [&] {
    pointee(result) = nullptr;
    *result = reinterpret_cast<cudaMipmappedArray_t>(
        create_mipmap(context(), shape_of(channels, extent, flags), levels));
  });
}

cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t* result, cudaMipmappedArray_const_t mipmap,
                                       unsigned level) {
  return call(__func__, [&] {
    auto* const handle =
        reinterpret_cast<CUmipmappedArray>(const_cast<cudaMipmappedArray_t>(mipmap));
    pointee(result) = to_runtime(mipmap_level(core(), handle, level));
  });
}

cudaError_t cudaFreeArray(cudaArray_t array) {
  return call(__func__, [&] {
    if (array != nullptr) destroy_array(core(), to_driver(array));
  });
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmap) {
  return call(__func__, [&] {
    if (mipmap != nullptr) destroy_mipmap(core(), reinterpret_cast<CUmipmappedArray>(mipmap));
  });
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* channels, cudaExtent* extent, unsigned* flags,
                             cudaArray_t array) {
  return call(__func__, [&] {
    const CUDA_ARRAY3D_DESCRIPTOR& shape = array_of(array).shape;
    store_if_wanted(channels, to_runtime(Channels{shape.Format, shape.NumChannels}));
    store_if_wanted(extent, cudaExtent{shape.Width, shape.Height, shape.Depth});
    store_if_wanted(flags, shape.Flags);
  });
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* channels, cudaArray_const_t array) {
  return call(__func__, [&] {
    const CUDA_ARRAY3D_DESCRIPTOR& shape = array_of(array).shape;
    pointee(channels) = to_runtime(Channels{shape.Format, shape.NumChannels});
  });
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, std::size_t x, std::size_t y, const void* from,
                                std::size_t pitch, std::size_t width, std::size_t height,
                                cudaMemcpyKind kind) {
  return call(__func__, [&] {
    const Rows rows{width, height, kind};
    transfer(stream_of(nullptr), rows.copy(rows.in(to, x, y), at(from, pitch)));
  });
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, std::size_t x, std::size_t y, const void* from,
                                     std::size_t pitch, std::size_t width, std::size_t height,
                                     cudaMemcpyKind kind, cudaStream_t stream) {
  return call(__func__, [&] {
    const Rows rows{width, height, kind};
    transfer_async(stream_of(stream), rows.copy(rows.in(to, x, y), at(from, pitch)));
  });
}

cudaError_t cudaMemcpy2DFromArray(void* to, std::size_t pitch, cudaArray_const_t from,
                                  std::size_t x, std::size_t y, std::size_t width,
                                  std::size_t height, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    const Rows rows{width, height, kind};
    transfer(stream_of(nullptr), rows.copy(at(to, pitch), rows.in(from, x, y)));
  });
}

cudaError_t cudaMemcpy2DFromArrayAsync(void* to, std::size_t pitch, cudaArray_const_t from,
                                       std::size_t x, std::size_t y, std::size_t width,
                                       std::size_t height, cudaMemcpyKind kind,
                                       cudaStream_t stream) {
  return call(__func__, [&] {
    const Rows rows{width, height, kind};
    transfer_async(stream_of(stream), rows.copy(at(to, pitch), rows.in(from, x, y)));
  });
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, std::size_t to_x, std::size_t to_y,
                                     cudaArray_const_t from, std::size_t from_x, std::size_t from_y,
                                     std::size_t width, std::size_t height, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    const Rows rows{width, height, kind};
    transfer(stream_of(nullptr), rows.copy(rows.in(to, to_x, to_y), rows.in(from, from_x, from_y)));
  });
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, std::size_t x, std::size_t y, const void* from,
                              std::size_t bytes, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    const Rows rows{bytes, 1, kind};
    transfer(stream_of(nullptr), rows.copy(rows.from(to, x, y), at(from, bytes)));
  });
}

cudaError_t cudaMemcpyToArrayAsync(cudaArray_t to, std::size_t x, std::size_t y, const void* from,
                                   std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return call(__func__, [&] {
    const Rows rows{bytes, 1, kind};
    transfer_async(stream_of(stream), rows.copy(rows.from(to, x, y), at(from, bytes)));
  });
}

cudaError_t cudaMemcpyFromArray(void* to, cudaArray_const_t from, std::size_t x, std::size_t y,
                                std::size_t bytes, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    const Rows rows{bytes, 1, kind};
    transfer(stream_of(nullptr), rows.copy(at(to, bytes), rows.from(from, x, y)));
  });
}

cudaError_t cudaMemcpyFromArrayAsync(void* to, cudaArray_const_t from, std::size_t x, std::size_t y,
                                     std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return call(__func__, [&] {
    const Rows rows{bytes, 1, kind};
    transfer_async(stream_of(stream), rows.copy(at(to, bytes), rows.from(from, x, y)));
  });
}

cudaError_t cudaMemcpyArrayToArray(cudaArray_t to, std::size_t to_x, std::size_t to_y,
                                   cudaArray_const_t from, std::size_t from_x, std::size_t from_y,
                                   std::size_t bytes, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    const Rows rows{bytes, 1, kind};
    transfer(stream_of(nullptr),
             rows.copy(rows.from(to, to_x, to_y), rows.from(from, from_x, from_y)));
  });
}

}  // extern "C"
}  // namespace gridlock::cudart
