#include "api/cuda/arrays.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "api/cuda/attributes.h"
#include "api/cuda/memory.h"
#include "base/unsupported.h"

namespace gridlock::cuda {
namespace {

using machine::TexelFormat;
using enum TexelFormat::Encoding;

constexpr std::size_t kCubeFaces = 6;

TexelFormat channel_of(CUarray_format format) {
  switch (format) {
    // clang-format off
    case CU_AD_FORMAT_UNSIGNED_INT8: return {kUnsigned, 1};
    case CU_AD_FORMAT_UNSIGNED_INT16: return {kUnsigned, 2};
    case CU_AD_FORMAT_UNSIGNED_INT32: return {kUnsigned, 4};
    case CU_AD_FORMAT_SIGNED_INT8: return {kSigned, 1};
    case CU_AD_FORMAT_SIGNED_INT16: return {kSigned, 2};
    case CU_AD_FORMAT_SIGNED_INT32: return {kSigned, 4};
    case CU_AD_FORMAT_HALF: return {kFloat, 2};
    case CU_AD_FORMAT_FLOAT: return {kFloat, 4};
    // clang-format on
    default:
      break;
  }
  require(format > CU_AD_FORMAT_FLOAT, "there is no such format");
  if (format < CU_AD_FORMAT_UNORM_INT8X1 || format > CU_AD_FORMAT_SNORM_INT16X4)
    throw Unsupported("compressed, packed and planar formats of texels are not supported");
  // They come in threes, for one, two and four channels.
  const int kind = (format - CU_AD_FORMAT_UNORM_INT8X1) / 3;
  return {kind < 2 ? kUnorm : kSnorm, static_cast<u8>(1 + kind % 2)};
}

void require_shape(const device::Device& device, const CUDA_ARRAY3D_DESCRIPTOR& shape) {
  if ((shape.Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)) != 0)
    throw Unsupported("arrays whose memory is mapped later are not supported");
  const bool is_layered = (shape.Flags & CUDA_ARRAY3D_LAYERED) != 0;
  const bool is_cube = (shape.Flags & CUDA_ARRAY3D_CUBEMAP) != 0;
  require(
      shape.Width != 0 && (is_layered ? shape.Depth != 0 : shape.Depth == 0 || shape.Height != 0),
      "the extent is that of no array");
  require(!is_cube || (shape.Width == shape.Height && shape.Depth % kCubeFaces == 0 &&
                       (is_layered || shape.Depth == kCubeFaces)),
          "a cube has six square faces");
  require((shape.Flags & CUDA_ARRAY3D_TEXTURE_GATHER) == 0 || shape.Depth == 0,
          "only a plain 2D array can be gathered from");
  const auto within = [&](int width, int height, int depth, std::size_t slices = 1) {
    return std::cmp_less_equal(shape.Width, device_attribute(device, width)) &&
           std::cmp_less_equal(shape.Height, device_attribute(device, height)) &&
           std::cmp_less_equal(shape.Depth / slices, device_attribute(device, depth));
  };
  const bool fits =
      is_layered || is_cube
          ? within(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH,
                   CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT,
                   CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS, is_cube ? kCubeFaces : 1)
      : shape.Depth == 0 ? within(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH,
                                  CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT,
                                  CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH)
                         : within(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH,
                                  CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT,
                                  CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH) ||
                               within(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE,
                                      CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE,
                                      CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE);
  require(fits, "the array is larger than the device allows");
}

std::shared_ptr<Array> new_array(Context& context, const CUDA_ARRAY3D_DESCRIPTOR& shape,
                                 unsigned levels) {
  require_shape(context.device, shape);
  machine::Image image{
      .format = texel_format(shape.Format, shape.NumChannels),
      .is_layered = (shape.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0};
  const auto at_least_one = [](std::size_t size) { return std::max<u32>(size, 1); };
  machine::ImageLevel& first = image.first;
  first.extent = {at_least_one(shape.Width), at_least_one(shape.Height), at_least_one(shape.Depth)};
  first.row_pitch = shape.Width * image.format.bytes();
  first.slice_pitch = first.row_pitch * first.extent[1];
  const u32 longest =
      std::max({first.extent[0], first.extent[1], image.is_layered ? 1 : first.extent[2]});
  image.levels = std::clamp<u32>(levels, 1, std::bit_width(longest));
  first.address = allocate(context, image.level(image.levels).address, Origin::kDevice);
  find_buffer(context.driver, first.address)->allocation->element_size = image.format.bytes();
  return std::make_shared<Array>(Array{shape, image});
}

[[noreturn]] void fail_outside(const Array& array) {
  const Dim3& extent = array.image.first.extent;
  fail_with_harm(
      api::Harm::Memory::kOverrun,
      fmt::format("the copy reaches outside an array of {} by {} by {} texels of {} bytes",
                  extent[0], extent[1], extent[2], array.image.format.bytes()));
}

}  // namespace

TexelFormat texel_format(CUarray_format format, unsigned channels) {
  TexelFormat texel = channel_of(format);
  require(channels == 1 || channels == 2 || channels == 4, "a texel has 1, 2 or 4 channels");
  texel.channels = channels;
  for (std::size_t channel = 0; channel < texel.swizzle.size(); ++channel)
    texel.swizzle[channel] = channel < channels ? channel : TexelFormat::kZero;
  return texel;
}

CUarray create_array(Context& context, const CUDA_ARRAY3D_DESCRIPTOR& shape) {
  return context.driver.arrays.add(new_array(context, shape, 1), &context);
}

CUmipmappedArray create_mipmap(Context& context, const CUDA_ARRAY3D_DESCRIPTOR& shape,
                               unsigned levels) {
  const std::shared_ptr<Array> mipmap = new_array(context, shape, levels);
  for (u32 number = 0; number < mipmap->image.levels; ++number) {
    const auto level = std::make_shared<Array>(Array{shape, mipmap->image, true});
    level->image.first = mipmap->image.level(number);
    level->image.levels = 1;
    const Dim3& extent = level->image.first.extent;
    level->shape.Width = extent[0];
    if (shape.Height != 0) level->shape.Height = extent[1];
    if (shape.Depth != 0) level->shape.Depth = extent[2];
    mipmap->levels.push_back(context.driver.arrays.add(level, &context));
  }
  return context.driver.mipmaps.add(mipmap, &context);
}

CUarray mipmap_level(const Driver& driver, CUmipmappedArray mipmap, unsigned level) {
  const std::vector<CUarray>& levels = driver.mipmaps[mipmap].levels;
  require(level < levels.size(), "the array has no such level");
  return levels[level];
}

void destroy_array(Driver& driver, CUarray handle) {
  const Array& array = driver.arrays[handle];
  require(!array.is_level, "a level is freed with its mipmapped array");
  free_device_memory(driver, array.image.first.address);
  driver.arrays.forget(handle);
}

void destroy_mipmap(Driver& driver, CUmipmappedArray handle) {
  const std::shared_ptr<Array> mipmap = driver.mipmaps.share(handle);
  free_device_memory(driver, mipmap->image.first.address);
  for (CUarray level : mipmap->levels) driver.arrays.forget(level);
  driver.mipmaps.forget(handle);
}

device::Place place_in(const Array& array, const device::Extent& start,
                       const device::Extent& extent) {
  const machine::ImageLevel& level = array.image.first;
  const auto fits = [](u64 from, u64 count, u64 room) {
    return from <= room && count <= room - from;
  };
  if (!fits(start.width, extent.width, level.row_pitch) ||
      !fits(start.height, extent.height, level.extent[1]) ||
      !fits(start.depth, extent.depth, level.extent[2])) {
    fail_outside(array);
  }
  return {level.address + start.depth * level.slice_pitch + start.height * level.row_pitch +
              start.width,
          level.row_pitch, level.slice_pitch};
}

Address bytes_in(const Array& array, std::size_t x, std::size_t y, std::size_t bytes) {
  const Address start = place_in(array, {x, y, 0}, {0}).address;
  if (bytes > array.image.first.address + array.image.first.slice_pitch - start)
    fail_outside(array);
  return start;
}

}  // namespace gridlock::cuda
