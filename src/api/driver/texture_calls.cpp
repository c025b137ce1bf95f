// Arrays, and the texture and surface objects that read them.
#include "api/cuda/arrays.h"
#include "api/cuda/texture_objects.h"
#include "api/driver/call.h"

namespace gridlock::driver {

extern "C" {

CUresult cuArray3DCreate_v2(CUarray* result, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  return call(__func__, [&] {
    CUarray& handle = pointee(result);
    handle = create_array(context(), pointee(shape));
  });
}

CUresult cuArrayCreate_v2(CUarray* result, const CUDA_ARRAY_DESCRIPTOR* given) {
  return call(__func__, [&] {
    CUarray& handle = pointee(result);
    const CUDA_ARRAY_DESCRIPTOR& shape = pointee(given);
    handle =
        create_array(context(), {shape.Width, shape.Height, 0, shape.Format, shape.NumChannels, 0});
  });
}

CUresult cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR* result, CUarray array) {
  return call(__func__, [&] { pointee(result) = core().arrays[array].shape; });
}

CUresult cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR* result, CUarray array) {
  return call(__func__, [&] {
    const CUDA_ARRAY3D_DESCRIPTOR& shape = core().arrays[array].shape;
    pointee(result) = {shape.Width, shape.Height, shape.Format, shape.NumChannels};
  });
}

CUresult cuArrayDestroy(CUarray array) {
  return call(__func__, [&] { destroy_array(core(), array); });
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray* result, const CUDA_ARRAY3D_DESCRIPTOR* shape,
                                unsigned levels) {
  return call(__func__, [&] {
    CUmipmappedArray& handle = pointee(result);
    handle = create_mipmap(context(), pointee(shape), levels);
  });
}

CUresult cuMipmappedArrayGetLevel(CUarray* result, CUmipmappedArray mipmap, unsigned level) {
  return call(__func__, [&] { pointee(result) = mipmap_level(core(), mipmap, level); });
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray mipmap) {
  return call(__func__, [&] { destroy_mipmap(core(), mipmap); });
}

CUresult cuTexObjectCreate(CUtexObject* result, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC* sampling, const CUDA_RESOURCE_VIEW_DESC* view) {
  return call(__func__, [&] {
    CUtexObject& handle = pointee(result);
    handle = create_texture(context(), pointee(resource), pointee(sampling), view);
  });
}

CUresult cuTexObjectDestroy(CUtexObject texture) {
  return call(__func__, [&] { destroy_texture_object(core(), texture); });
}

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* result, CUtexObject texture) {
  return call(__func__, [&] { pointee(result) = texture_object(core(), texture).resource; });
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC* result, CUtexObject texture) {
  return call(__func__, [&] { pointee(result) = sampling_of(texture_object(core(), texture)); });
}

CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC* result, CUtexObject texture) {
  return call(__func__, [&] { pointee(result) = view_of(texture_object(core(), texture)); });
}

CUresult cuSurfObjectCreate(CUsurfObject* result, const CUDA_RESOURCE_DESC* resource) {
  return call(__func__, [&] {
    CUsurfObject& handle = pointee(result);
    handle = create_surface(context(), pointee(resource));
  });
}

CUresult cuSurfObjectDestroy(CUsurfObject surface) {
  return call(__func__, [&] { destroy_texture_object(core(), surface); });
}

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC* result, CUsurfObject surface) {
  return call(__func__, [&] { pointee(result) = texture_object(core(), surface).resource; });
}

}  // extern "C"
}  // namespace gridlock::driver
