#include "api/cuda/texture_objects.h"

#include <bit>

#include "api/common/call.h"
#include "api/cuda/arrays.h"
#include "api/cuda/attributes.h"
#include "base/unsupported.h"

namespace gridlock::cuda {
namespace {

using machine::Image;
using machine::Sampler;
using Encoding = machine::TexelFormat::Encoding;

Image image_in_memory(const Driver& driver, Address address, const machine::TexelFormat& format,
                      const device::Extent& texels, std::size_t pitch) {
  require(driver.platform.find(address) != nullptr, "the pointer is to no live allocation");
  const Address alignment =
      device_attribute(driver.platform.devices()[0], CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
  require(address % alignment == 0, "the pointer is not aligned to 512 bytes");
  const Dim3 extent{static_cast<u32>(texels.width), static_cast<u32>(texels.height), 1};
  return {format, {address, extent, pitch, pitch * texels.height}};
}

Image whole_image(const Driver& driver, const CUDA_RESOURCE_DESC& resource) {
  const auto most = [&](int attribute) -> std::size_t {
    return device_attribute(driver.platform.devices()[0], attribute);
  };
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY)
    return driver.arrays[resource.res.array.hArray].image;
  if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
    return driver.mipmaps[resource.res.mipmap.hMipmappedArray].image;
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
    const auto& line = resource.res.linear;
    const machine::TexelFormat format = texel_format(line.format, line.numChannels);
    const std::size_t width = line.sizeInBytes / format.bytes();
    require(width <= most(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH),
            "the texture is larger than the device allows");
    return image_in_memory(driver, line.devPtr, format, {width}, line.sizeInBytes);
  }
  require(resource.resType == CU_RESOURCE_TYPE_PITCH2D, "there is no such type of resource");
  const auto& rows = resource.res.pitch2D;
  const machine::TexelFormat format = texel_format(rows.format, rows.numChannels);
  require(rows.width <= most(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH) &&
              rows.height <= most(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT) &&
              rows.pitchInBytes <= most(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH),
          "the texture is larger than the device allows");
  require(rows.pitchInBytes % most(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT) == 0,
          "the pitch is no multiple of 32");
  // The driver takes an empty texture, and rows that are wider than the pitch.
  const device::Extent texels{std::max<std::size_t>(rows.width, 1),
                              std::max<std::size_t>(rows.height, 1)};
  return image_in_memory(driver, rows.devPtr, format, texels, rows.pitchInBytes);
}

// The formats of views come in threes, for one, two and four channels.
machine::TexelFormat view_format(CUresourceViewFormat format) {
  constexpr CUarray_format kFormats[] = {CU_AD_FORMAT_UNSIGNED_INT8,  CU_AD_FORMAT_SIGNED_INT8,
                                         CU_AD_FORMAT_UNSIGNED_INT16, CU_AD_FORMAT_SIGNED_INT16,
                                         CU_AD_FORMAT_UNSIGNED_INT32, CU_AD_FORMAT_SIGNED_INT32,
                                         CU_AD_FORMAT_HALF,           CU_AD_FORMAT_FLOAT};
  const unsigned number = format - 1;
  return texel_format(
      number / 3 < std::size(kFormats) ? kFormats[number / 3] : CU_AD_FORMAT_BC1_UNORM,
      1U << number % 3);
}

void narrow(Image& image, const CUDA_RESOURCE_VIEW_DESC& view) {
  if (view.format != CU_RES_VIEW_FORMAT_NONE) {
    const machine::TexelFormat format = view_format(view.format);
    require(format.bytes() == image.format.bytes(), "the view's texels are of another size");
    image.format = format;
  }
  require(view.firstMipmapLevel <= view.lastMipmapLevel && view.lastMipmapLevel < image.levels,
          "the array has no such levels");
  image.first = image.level(view.firstMipmapLevel);
  image.levels = view.lastMipmapLevel - view.firstMipmapLevel + 1;
  if (!image.is_layered) return;
  require(view.firstLayer <= view.lastLayer && view.lastLayer < image.first.extent[2],
          "the array has no such layers");
  const u32 layers = view.lastLayer - view.firstLayer + 1;
  if (layers != image.first.extent[2] && image.levels > 1)
    throw Unsupported("a view of some layers of several levels is not supported");
  image.first.address += view.firstLayer * image.first.slice_pitch;
  image.first.extent[2] = layers;
}

Sampler sampler_of(const CUDA_TEXTURE_DESC& given, const machine::TexelFormat& format) {
  Sampler sampler{
      .is_normalized = (given.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0,
      .filters = given.filterMode == CU_TR_FILTER_MODE_LINEAR && !format.is_integer(),
      .filters_levels = given.mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR && !format.is_integer(),
      .is_seamless = (given.flags & CU_TRSF_SEAMLESS_CUBEMAP) != 0,
      .is_anisotropic = given.maxAnisotropy > 1,
      .level_bias = given.mipmapLevelBias,
      .least_level = given.minMipmapLevelClamp,
      .greatest_level = given.maxMipmapLevelClamp,
      .border = std::bit_cast<std::array<u32, 4>>(given.borderColor)};
  for (std::size_t axis = 0; axis < sampler.addressing.size(); ++axis) {
    const CUaddress_mode mode = given.addressMode[axis];
    require(static_cast<unsigned>(mode) <= CU_TR_ADDRESS_MODE_BORDER,
            "there is no such address mode");
    // Only normalized coordinates wrap or mirror; others are clamped.
    if (sampler.is_normalized || mode == CU_TR_ADDRESS_MODE_BORDER)
      sampler.addressing[axis] = static_cast<Sampler::Addressing>(mode);
  }
  return sampler;
}

Address create_object(Context& context, const machine::Texture& texture, TextureObject object) {
  const memory::Allocation* const descriptor = context.platform().add_descriptor(
      texture, object.sampling ? "the texture object" : "the surface object", api::Call::line(),
      context.device.ordinal);
  if (descriptor == nullptr)
    fail(CUDA_ERROR_OUT_OF_MEMORY, "the device has no room for the object");
  context.driver.texture_objects[descriptor->address] = std::make_shared<TextureObject>(object);
  return descriptor->address;
}

}  // namespace

Image image_of(const Driver& driver, const CUDA_RESOURCE_DESC& resource,
               const CUDA_RESOURCE_VIEW_DESC* view) {
  Image image = whole_image(driver, resource);
  if (view == nullptr) return image;
  require(resource.resType <= CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, "only an array can have a view");
  narrow(image, *view);
  return image;
}

CUtexObject create_texture(Context& context, const CUDA_RESOURCE_DESC& resource,
                           const CUDA_TEXTURE_DESC& sampling, const CUDA_RESOURCE_VIEW_DESC* view) {
  machine::Texture texture{image_of(context.driver, resource, view)};
  machine::TexelFormat& format = texture.image.format;
  if (format.is_integer() && format.channel_bytes < 4 &&
      (sampling.flags & CU_TRSF_READ_AS_INTEGER) == 0)
    format.encoding = format.encoding == Encoding::kSigned ? Encoding::kSnorm : Encoding::kUnorm;
  format.is_srgb = (sampling.flags & CU_TRSF_SRGB) != 0 && format.channel_bytes == 1;
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
    texture.sampler.addressing[0] = Sampler::Addressing::kBorder;  // a fetch outside gives zero
  } else {
    texture.sampler = sampler_of(sampling, format);
    texture.sampler.is_normalized |= resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
  }
  return create_object(context, texture,
                       {&context, resource, sampling, view ? std::optional(*view) : std::nullopt});
}

CUsurfObject create_surface(Context& context, const CUDA_RESOURCE_DESC& resource) {
  require(resource.resType == CU_RESOURCE_TYPE_ARRAY, "a surface must be of an array");
  return create_object(context, {whole_image(context.driver, resource)}, {&context, resource});
}

void destroy_texture_object(Driver& driver, Address handle) {
  if (handle == 0) return;
  texture_object(driver, handle);
  driver.texture_objects.erase(handle);
  driver.platform.free_at_once(api::command(device::Free{handle}));
}

void destroy_texture_objects(Context& context) {
  std::erase_if(context.driver.texture_objects, [&](const auto& entry) {
    if (entry.second->context != &context) return false;
    context.platform().release(*context.platform().find(entry.first), api::Call::line());
    return true;
  });
}

const TextureObject& texture_object(const Driver& driver, Address handle) {
  const auto found = driver.texture_objects.find(handle);
  require(found != driver.texture_objects.end(),
          "the object was never created, or has been destroyed");
  return *found->second;
}

const CUDA_TEXTURE_DESC& sampling_of(const TextureObject& texture) {
  if (!texture.sampling) fail(CUDA_ERROR_INVALID_VALUE, "the object is a surface");
  return *texture.sampling;
}

const CUDA_RESOURCE_VIEW_DESC& view_of(const TextureObject& texture) {
  if (!texture.view) fail(CUDA_ERROR_INVALID_VALUE, "the object has no view");
  return *texture.view;
}

}  // namespace gridlock::cuda
