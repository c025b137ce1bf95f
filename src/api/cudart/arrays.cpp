#include "api/cudart/arrays.h"

#include <algorithm>

namespace gridlock::cudart {
namespace {

struct PlainFormat {
  cudaChannelFormatKind kind;
  int bits;
  CUarray_format format;
};

constexpr PlainFormat kPlainFormats[] = {
    {cudaChannelFormatKindUnsigned, 8, CU_AD_FORMAT_UNSIGNED_INT8},
    {cudaChannelFormatKindUnsigned, 16, CU_AD_FORMAT_UNSIGNED_INT16},
    {cudaChannelFormatKindUnsigned, 32, CU_AD_FORMAT_UNSIGNED_INT32},
    {cudaChannelFormatKindSigned, 8, CU_AD_FORMAT_SIGNED_INT8},
    {cudaChannelFormatKindSigned, 16, CU_AD_FORMAT_SIGNED_INT16},
    {cudaChannelFormatKindSigned, 32, CU_AD_FORMAT_SIGNED_INT32},
    {cudaChannelFormatKindFloat, 16, CU_AD_FORMAT_HALF},
    {cudaChannelFormatKindFloat, 32, CU_AD_FORMAT_FLOAT},
};

// The two APIs list the normalized formats in the same order.
constexpr int kNormalizedOffset =
    int{CU_AD_FORMAT_UNORM_INT8X1} - int{cudaChannelFormatKindUnsignedNormalized8X1};

}  // namespace

Channels to_driver(const cudaChannelFormatDesc& given) {
  const unsigned count = given.w != 0 ? 4 : given.y != 0 ? 2 : 1;
  if (given.f > cudaChannelFormatKindNone) {
    const bool is_planar = given.f == cudaChannelFormatKindNV12;
    return {
        is_planar ? CU_AD_FORMAT_NV12 : static_cast<CUarray_format>(given.f + kNormalizedOffset),
        count};
  }
  const auto* const plain = std::ranges::find_if(kPlainFormats, [&](const PlainFormat& one) {
    return one.kind == given.f && one.bits == given.x;
  });
  const int upper = count == 4 ? given.x : 0;
  if (plain == std::end(kPlainFormats) || (count > 1 && given.y != given.x) || given.z != upper ||
      given.w != upper) {
    fail(cudaErrorInvalidChannelDescriptor,
         "a texel has 1, 2 or 4 equal channels of 8, 16 or 32 bits");
  }
  return {plain->format, count};
}

cudaChannelFormatDesc to_runtime(const Channels& channels) {
  const int bits = 8 * texel_format(channels.format, channels.count).channel_bytes;
  const auto* const plain = std::ranges::find(kPlainFormats, channels.format, &PlainFormat::format);
  const int upper = channels.count == 4 ? bits : 0;
  return {bits, channels.count > 1 ? bits : 0, upper, upper,
          plain != std::end(kPlainFormats)
              ? plain->kind
              : static_cast<cudaChannelFormatKind>(channels.format - kNormalizedOffset)};
}

CUDA_RESOURCE_DESC to_driver(const cudaResourceDesc& given) {
  CUDA_RESOURCE_DESC resource{};
  resource.resType = static_cast<CUresourcetype>(given.resType);
  if (given.resType == cudaResourceTypeArray) {
    resource.res.array.hArray = to_driver(given.res.array.array);
  } else if (given.resType == cudaResourceTypeMipmappedArray) {
    resource.res.mipmap.hMipmappedArray =
        reinterpret_cast<CUmipmappedArray>(given.res.mipmap.mipmap);
  } else if (given.resType == cudaResourceTypeLinear) {
    const auto& line = given.res.linear;
    const auto [format, count] = to_driver(line.desc);
    resource.res.linear = {address_of(line.devPtr), format, count, line.sizeInBytes};
  } else if (given.resType == cudaResourceTypePitch2D) {
    const auto& rows = given.res.pitch2D;
    const auto [format, count] = to_driver(rows.desc);
    resource.res.pitch2D = {address_of(rows.devPtr), format, count, rows.width, rows.height,
                            rows.pitchInBytes};
  }
  return resource;
}

// Member by member, because the struct is shorter before CUDA 13.
void write_resource(const CUDA_RESOURCE_DESC& resource, cudaResourceDesc& result) {
  result.resType = static_cast<cudaResourceType>(resource.resType);
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
    result.res.array.array = to_runtime(resource.res.array.hArray);
  } else if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    result.res.mipmap.mipmap =
        reinterpret_cast<cudaMipmappedArray_t>(resource.res.mipmap.hMipmappedArray);
  } else if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
    const auto& line = resource.res.linear;
    result.res.linear = {pointer_to(line.devPtr),
                         to_runtime(Channels{line.format, line.numChannels}), line.sizeInBytes};
  } else {
    const auto& rows = resource.res.pitch2D;
    result.res.pitch2D = {pointer_to(rows.devPtr),
                          to_runtime(Channels{rows.format, rows.numChannels}), rows.width,
                          rows.height, rows.pitchInBytes};
  }
}

}  // namespace gridlock::cudart
