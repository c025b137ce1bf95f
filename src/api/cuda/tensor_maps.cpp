#include "api/cuda/tensor_maps.h"

#include <algorithm>
#include <cstring>

#include "api/cuda/error.h"
#include "isa/target.h"
#include "machine/tensor_map.h"

namespace gridlock::cuda {
namespace {

using machine::TensorMap;

constexpr u32 kChunkBytes = 16;

u32 alignment_of(const TensorMap& map) {
  return map.interleave == CU_TENSOR_MAP_INTERLEAVE_32B ? 2 * kChunkBytes : kChunkBytes;
}

void set_address(TensorMap& map, const void* address) {
  map.address = address_of(address);
  require(map.address % alignment_of(map) == 0, "the tensor's address is not aligned");
}

TensorMap map_of(const TensorDescription& tensor) {
  using enum TensorMap::Type;
  constexpr TensorMap::Type kTypes[] = {kU8,  kU16, kU32,  kS32,    kU64,  kS64,    kF16,
                                        kF32, kF64, kBf16, kF32Ftz, kTf32, kTf32Ftz};
  const auto is_at_most = [](unsigned value, std::size_t most) { return value <= most; };
  require(is_at_most(tensor.type, std::size(kTypes) - 1) &&
              is_at_most(tensor.interleave, CU_TENSOR_MAP_INTERLEAVE_32B) &&
              is_at_most(tensor.swizzle, TensorMap::kMaxSwizzle) &&
              is_at_most(tensor.promotion, CU_TENSOR_MAP_L2_PROMOTION_L2_256B) &&
              is_at_most(tensor.fill, 1),
          "the device has no such type, interleave, swizzle, promotion or fill");
  require(tensor.rank - 1 < TensorMap::kMaxRank, "a tensor has 1 to 5 dimensions");
  require(tensor.interleave == CU_TENSOR_MAP_INTERLEAVE_NONE || tensor.rank >= 3,
          "an interleaved tensor has at least 3 dimensions");
  TensorMap map{};
  map.last_axis = tensor.rank - 1;
  map.type = kTypes[tensor.type];
  map.interleave = tensor.interleave;
  map.swizzle = tensor.swizzle;
  map.fills_with_nan = tensor.fill;
  require(map.fills_with_nan == 0 || map.is_float(), "only floats can be filled with NaN");
  set_address(map, tensor.address);
  for (u32 axis = 0; axis < tensor.rank; ++axis) {
    const u64 extent = (&pointee(tensor.extents))[axis];
    map.extents[axis] = extent;
    map.steps[axis] = (&pointee(tensor.steps))[axis];
    require(extent - 1 < u64{1} << 32, "a dimension is empty, or longer than 2^32");
    require(map.steps[axis] - 1 < TensorMap::kMaxStep, "an element stride is not from 1 to 8");
    if (axis == 0) continue;
    const u64 stride = map.strides[axis - 1] = (&pointee(tensor.strides))[axis - 1];
    require(stride % alignment_of(map) == 0, "a stride is no multiple of 16 bytes");
    require(stride < u64{1} << 40, "a stride is 2^40 bytes or more");
  }
  return map;
}

// The driver takes a map at any address, though its manual asks for 64 bytes of alignment.
void finish(void* result, const TensorMap& map) {
  require(result != nullptr, "the map is a null pointer");
  require(map.row_bytes() % kChunkBytes == 0, "a row of the box is no multiple of 16 bytes");
  require(map.interleave != 0 || map.swizzle == 0 || map.row_bytes() <= kChunkBytes << map.swizzle,
          "a row of the box is longer than the swizzle");
  require(map.rows() * map.row_bytes() <= isa::kSm90.shared_bytes_per_sm,
          "the box is larger than shared memory");
  std::memcpy(result, &map, sizeof map);
}

}  // namespace

void encode_tiled(CUtensorMap* result, const TensorDescription& tensor, const cuuint32_t* box) {
  TensorMap map = map_of(tensor);
  for (u32 axis = 0; axis < tensor.rank; ++axis) {
    map.box[axis] = (&pointee(box))[axis];
    require(map.box[axis] - 1 < TensorMap::kMaxBoxSide, "a side of the box is not from 1 to 256");
  }
  finish(result, map);
}

void encode_im2col(CUtensorMap* result, const TensorDescription& tensor, const int* lower_corner,
                   const int* upper_corner, cuuint32_t channels, cuuint32_t pixels) {
  TensorMap map = map_of(tensor);
  require(tensor.rank >= 3, "a tensor for im2col has at least 3 dimensions");
  require(channels - 1 < TensorMap::kMaxBoxSide && pixels - 1 < TensorMap::kMaxPixels,
          "there must be 1 to 256 channels, and 1 to 1024 pixels");
  map.is_im2col = 1;
  map.box = {channels, pixels};
  // The corners of all spatial dimensions share 16 bits.
  const int limit = 1 << (16 / (tensor.rank - 2) - 1);
  for (u32 i = 0; i + 2 < tensor.rank; ++i) {
    const int lower = (&pointee(lower_corner))[i], upper = (&pointee(upper_corner))[i];
    require(std::min(lower, upper) >= -limit && std::max(lower, upper) < limit,
            "a corner is too far out");
    require(lower < map.extent(i + 1) + upper, "the corners leave no pixel between them");
    map.lower_corner[i] = static_cast<s16>(lower);
    map.upper_corner[i] = static_cast<s16>(upper);
  }
  finish(result, map);
}

void replace_address(CUtensorMap* map, void* address) {
  require(map != nullptr && address != nullptr, "an argument is a null pointer");
  TensorMap fields{};
  std::memcpy(&fields, map, sizeof fields);
  set_address(fields, address);
  std::memcpy(map, &fields, sizeof fields);
}

}  // namespace gridlock::cuda
