// Texture and surface objects.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

#include "api/cuda/texture_objects.h"
#include "api/cudart/arrays.h"

namespace gridlock::cudart {
namespace {

constexpr std::pair<int cudaTextureDesc::*, unsigned> kFlags[] = {
    {&cudaTextureDesc::sRGB, CU_TRSF_SRGB},
    {&cudaTextureDesc::normalizedCoords, CU_TRSF_NORMALIZED_COORDINATES},
    {&cudaTextureDesc::disableTrilinearOptimization, CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION},
    {&cudaTextureDesc::seamlessCubemap, CU_TRSF_SEAMLESS_CUBEMAP},
};

// The two APIs give these members the same names and numbers.
template <class To, class From>
To with_common_members(const From& from) {
  To to{};
  std::memcpy(to.addressMode, from.addressMode, sizeof to.addressMode);
  std::ranges::copy(from.borderColor, to.borderColor);
  to.filterMode = static_cast<decltype(to.filterMode)>(from.filterMode);
  to.mipmapFilterMode = static_cast<decltype(to.filterMode)>(from.mipmapFilterMode);
  to.maxAnisotropy = from.maxAnisotropy;
  to.mipmapLevelBias = from.mipmapLevelBias;
  to.minMipmapLevelClamp = from.minMipmapLevelClamp;
  to.maxMipmapLevelClamp = from.maxMipmapLevelClamp;
  return to;
}

CUDA_TEXTURE_DESC sampling_to_driver(const cudaTextureDesc& given) {
  auto sampling = with_common_members<CUDA_TEXTURE_DESC>(given);
  if (given.readMode == cudaReadModeElementType) sampling.flags |= CU_TRSF_READ_AS_INTEGER;
  for (const auto& [member, flag] : kFlags) sampling.flags |= given.*member != 0 ? flag : 0;
  return sampling;
}

cudaTextureDesc sampling_to_runtime(const CUDA_TEXTURE_DESC& given) {
  auto sampling = with_common_members<cudaTextureDesc>(given);
  if ((given.flags & CU_TRSF_READ_AS_INTEGER) == 0) sampling.readMode = cudaReadModeNormalizedFloat;
  for (const auto& [member, flag] : kFlags) sampling.*member = (given.flags & flag) != 0 ? 1 : 0;
  return sampling;
}

// The driver's view begins as the runtime's, which has nothing more before CUDA 13.
constexpr std::size_t kViewBytes = offsetof(CUDA_RESOURCE_VIEW_DESC, reserved);

void require_readable(const machine::TexelFormat& format, const cudaTextureDesc& sampling,
                      bool filters) {
  if (sampling.readMode == cudaReadModeElementType) {
    if (filters && format.is_integer())
      fail(cudaErrorInvalidFilterSetting, "integers can't be filtered");
  } else if (format.channel_bytes == 4) {
    fail(cudaErrorInvalidNormSetting, "channels of 32 bits can't be read as normalized floats");
  }
}

}  // namespace

extern "C" {

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* result, const cudaResourceDesc* given,
                                    const cudaTextureDesc* sampling,
                                    const cudaResourceViewDesc* given_view) {
  return call(__func__, [&] {
    cudaTextureObject_t& handle = pointee(result);
    const CUDA_RESOURCE_DESC resource = to_driver(pointee(given));
    CUDA_RESOURCE_VIEW_DESC own_view{};
    CUDA_RESOURCE_VIEW_DESC* const view = given_view != nullptr ? &own_view : nullptr;
    if (view != nullptr) std::memcpy(view, given_view, kViewBytes);
    const bool filters = pointee(sampling).filterMode == cudaFilterModeLinear &&
                         resource.resType != CU_RESOURCE_TYPE_LINEAR;
    require_readable(image_of(core(), resource, view).format, *sampling, filters);
    handle = create_texture(context(), resource, sampling_to_driver(*sampling), view);
  });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture) {
  return call(__func__, [&] { destroy_texture_object(core(), texture); });
}

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* result,
                                             cudaTextureObject_t texture) {
  return call(__func__,
              [&] { write_resource(texture_object(core(), texture).resource, pointee(result)); });
}

cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc* result, cudaTextureObject_t texture) {
  return call(__func__, [&] {
    pointee(result) = sampling_to_runtime(sampling_of(texture_object(core(), texture)));
  });
}

cudaError_t cudaGetTextureObjectResourceViewDesc(cudaResourceViewDesc* result,
                                                 cudaTextureObject_t texture) {
  return call(__func__, [&] {
    std::memcpy(&pointee(result), &view_of(texture_object(core(), texture)), kViewBytes);
  });
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* result, const cudaResourceDesc* resource) {
  return call(__func__, [&] {
    cudaSurfaceObject_t& handle = pointee(result);
    handle = create_surface(context(), to_driver(pointee(resource)));
  });
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surface) {
  return call(__func__, [&] { destroy_texture_object(core(), surface); });
}

cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc* result,
                                             cudaSurfaceObject_t surface) {
  return call(__func__,
              [&] { write_resource(texture_object(core(), surface).resource, pointee(result)); });
}

}  // extern "C"
}  // namespace gridlock::cudart
