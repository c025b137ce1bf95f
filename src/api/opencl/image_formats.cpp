#include "api/opencl/image_formats.h"

#include "api/opencl/context.h"
#include "api/opencl/entry.h"

namespace gridlock::opencl {
namespace {

using machine::TexelFormat;
using enum TexelFormat::Encoding;

struct ChannelType {
  cl_channel_type name;
  TexelFormat::Encoding encoding;
  u8 bytes;
};

constexpr ChannelType kTypes[] = {
    {CL_SNORM_INT8, kSnorm, 1},        {CL_SNORM_INT16, kSnorm, 2},
    {CL_UNORM_INT8, kUnorm, 1},        {CL_UNORM_INT16, kUnorm, 2},
    {CL_SIGNED_INT8, kSigned, 1},      {CL_SIGNED_INT16, kSigned, 2},
    {CL_SIGNED_INT32, kSigned, 4},     {CL_UNSIGNED_INT8, kUnsigned, 1},
    {CL_UNSIGNED_INT16, kUnsigned, 2}, {CL_UNSIGNED_INT32, kUnsigned, 4},
    {CL_HALF_FLOAT, kFloat, 2},        {CL_FLOAT, kFloat, 4},
};

struct ChannelOrder {
  enum class Types : u8 { kAll, kNoIntegers, kOfOneByte, kSrgb };

  cl_channel_order name;
  u8 channels;
  std::array<u8, 4> swizzle;
  Types types = Types::kAll;

  bool takes(const ChannelType& type) const {
    if (types == Types::kNoIntegers) return type.encoding > kSigned;
    return types == Types::kAll ||
           (types == Types::kSrgb ? type.name == CL_UNORM_INT8 : type.bytes == 1);
  }
};

constexpr u8 kZero = TexelFormat::kZero, kOne = TexelFormat::kOne;
constexpr ChannelOrder kOrders[] = {
    {CL_R, 1, {0, kZero, kZero, kOne}},
    {CL_A, 1, {kZero, kZero, kZero, 0}},
    {CL_RG, 2, {0, 1, kZero, kOne}},
    {CL_RA, 2, {0, kZero, kZero, 1}},
    {CL_RGBA, 4, {0, 1, 2, 3}},
    {CL_BGRA, 4, {2, 1, 0, 3}, ChannelOrder::Types::kOfOneByte},
    {CL_ARGB, 4, {1, 2, 3, 0}, ChannelOrder::Types::kOfOneByte},
    {CL_ABGR, 4, {3, 2, 1, 0}, ChannelOrder::Types::kOfOneByte},
    {CL_INTENSITY, 1, {0, 0, 0, 0}, ChannelOrder::Types::kNoIntegers},
    {CL_LUMINANCE, 1, {0, 0, 0, kOne}, ChannelOrder::Types::kNoIntegers},
    {CL_sRGBA, 4, {0, 1, 2, 3}, ChannelOrder::Types::kSrgb},
    {CL_sBGRA, 4, {2, 1, 0, 3}, ChannelOrder::Types::kSrgb},
};

// Every kind of image has the same formats, for every use.
void get_image_formats(cl_context context, cl_mem_flags, cl_mem_object_type, cl_uint room,
                       cl_image_format* formats, cl_uint* count) {
  get<Context>(context);
  require(room != 0 || formats == nullptr, CL_INVALID_VALUE, "the list has no room");
  cl_uint found = 0;
  for (const ChannelOrder& order : kOrders) {
    for (const ChannelType& type : kTypes) {
      if (!order.takes(type)) continue;
      if (formats != nullptr && found < room) formats[found] = {order.name, type.name};
      ++found;
    }
  }
  if (count != nullptr) *count = found;
}

}  // namespace

TexelFormat texel_format(const cl_image_format* format) {
  require(format != nullptr && format->image_channel_order >= CL_R &&
              format->image_channel_order <= CL_ABGR &&
              format->image_channel_data_type >= CL_SNORM_INT8 &&
              format->image_channel_data_type <= CL_UNORM_INT_101010_2,
          CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "there is no such format");
  const auto* const order =
      std::ranges::find(kOrders, format->image_channel_order, &ChannelOrder::name);
  const auto* const type =
      std::ranges::find(kTypes, format->image_channel_data_type, &ChannelType::name);
  require(order != std::end(kOrders) && type != std::end(kTypes) && order->takes(*type),
          CL_IMAGE_FORMAT_NOT_SUPPORTED, "clGetSupportedImageFormats doesn't list that format");
  return {type->encoding, type->bytes, order->channels, order->types == ChannelOrder::Types::kSrgb,
          order->swizzle};
}

void bind_image_formats(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clGetSupportedImageFormats, get_image_formats);
}

}  // namespace gridlock::opencl
