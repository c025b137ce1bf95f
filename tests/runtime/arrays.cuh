// Arrays, and the textures and surfaces of them.
#pragma once

#include <algorithm>

#include "common.cuh"

template <class T>
void upload(cudaArray_t array, std::vector<T> values, cudaExtent extent) {
  extent = {extent.width, std::max<size_t>(extent.height, 1), std::max<size_t>(extent.depth, 1)};
  cudaMemcpy3DParms copy{};
  copy.srcPtr = {values.data(), extent.width * sizeof(T), extent.width, extent.height};
  copy.dstArray = array;
  copy.extent = extent;
  copy.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMemcpy3D(&copy));
  CHECK(cudaDeviceSynchronize());
}

template <class T>
cudaResourceDesc array_of(const std::vector<T>& values, cudaExtent extent, unsigned flags = 0) {
  cudaResourceDesc resource{cudaResourceTypeArray};
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<T>();
  CHECK(cudaMalloc3DArray(&resource.res.array.array, &channels, extent, flags));
  if (!values.empty()) upload(resource.res.array.array, values, extent);
  return resource;
}

inline cudaTextureDesc sampling(cudaTextureAddressMode mode = cudaAddressModeClamp,
                                cudaTextureFilterMode filter = cudaFilterModePoint) {
  cudaTextureDesc made{{mode, mode, mode}, filter};
  made.normalizedCoords = mode == cudaAddressModeWrap || mode == cudaAddressModeMirror;
  return made;
}

inline cudaTextureObject_t texture_of(const cudaResourceDesc& resource,
                                      const cudaTextureDesc& how = sampling()) {
  cudaTextureObject_t texture;
  CHECK(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
  return texture;
}

inline cudaSurfaceObject_t surface_of(const cudaResourceDesc& resource) {
  cudaSurfaceObject_t surface;
  CHECK(cudaCreateSurfaceObject(&surface, &resource));
  return surface;
}
