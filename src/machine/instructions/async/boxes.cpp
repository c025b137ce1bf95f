#include "machine/instructions/async/boxes.h"

#include "base/vectorized.h"
#include "isa/target.h"

namespace gridlock::machine {
namespace {

using port::kChunkBytes;
using Position = std::array<s64, TensorMap::kMaxRank>;

// The rows of a box, in the order in which they lie in shared memory.
class Rows {
 public:
  Rows(const TensorMap& map, const BoxOrigin& origin) : map_(map) {
    for (u32 axis = 0; axis < map.rank(); ++axis) {
      at_[axis] = first_[axis] = origin.coordinates[axis];
      end_[axis] = at_[axis] + map.box[axis];
    }
    if (map.is_im2col == 0) return;
    // A filter's corner moves over the image, and then on to the next image.
    for (u32 axis = 1; axis < map.last_axis; ++axis) {
      first_[axis] = map.lower_corner[axis - 1];
      end_[axis] = map.extent(axis) + map.upper_corner[axis - 1];
      offsets_[axis] = origin.offsets[axis - 1];
    }
    end_[map.last_axis] = std::numeric_limits<s64>::max();
  }

  // Of the tensor's row; none if that lies outside.
  std::optional<u64> address() const {
    u64 address = map_.address;
    for (u32 axis = 1; axis < map_.rank(); ++axis) {
      const s64 at = at_[axis] + offsets_[axis];
      if (at < 0 || at >= map_.extent(axis)) return std::nullopt;
      address += at * map_.strides[axis - 1];
    }
    return address;
  }

  void advance() {
    for (u32 axis = 1; axis < map_.rank(); ++axis) {
      at_[axis] += map_.steps[axis];
      if (at_[axis] < end_[axis]) return;
      at_[axis] = first_[axis];
    }
  }

 private:
  const TensorMap& map_;
  Position at_{}, first_{}, end_{}, offsets_{};
};

// The bytes of one row in shared memory.
u32 pitch_of(const TensorMap& map) { return std::max(map.row_bytes(), kChunkBytes << map.swizzle); }

}  // namespace

bool has_valid_fields(const TensorMap& map) {
  if (map.rank() > TensorMap::kMaxRank || map.type > TensorMap::Type::kTf32Ftz ||
      map.swizzle > TensorMap::kMaxSwizzle || map.address % kChunkBytes != 0) {
    return false;
  }
  for (u32 axis = 0; axis < map.rank(); ++axis) {
    const u32 most =
        map.is_im2col != 0 && axis == 1 ? TensorMap::kMaxPixels : TensorMap::kMaxBoxSide;
    const bool has_side = map.is_im2col == 0 || axis < 2;
    if ((has_side && map.box[axis] - 1 >= most) || map.steps[axis] - 1 >= TensorMap::kMaxStep ||
        (axis > 0 && map.strides[axis - 1] % kChunkBytes != 0)) {
      return false;
    }
  }
  return map.row_bytes() % kChunkBytes == 0 &&
         (map.swizzle == 0 || map.row_bytes() <= kChunkBytes << map.swizzle) &&
         map.rows() * map.row_bytes() <= kSm90.shared_bytes_per_sm;
}

GRIDLOCK_VECTORIZED void lay_out_box(const TensorMap& map, const BoxOrigin& origin,
                                     u32 shared_address, port::BulkCopy& copy) {
  constexpr u16 kNanHalf = 0x7ff7;  // repeated, it is a NaN of every type
  const u32 row_chunks = map.row_bytes() / kChunkBytes, pitch = pitch_of(map);
  const s64 first = s64{origin.coordinates[0]} * map.element_bytes();
  const s64 end = map.extent(0) * map.element_bytes();
  copy.element_bytes = map.element_bytes();
  for (u32 at = 0; at < kChunkBytes && map.fills_with_nan != 0; at += sizeof kNanHalf)
    std::memcpy(&copy.fill[at], &kNanHalf, sizeof kNanHalf);
  copy.chunks.resize(map.rows() * row_chunks);
  copy.global.resize(copy.chunks.size());
  copy.bytes.resize(copy.chunks.size());
  Rows rows(map, origin);
  const u32 width = 1U << map.swizzle;
  for (u32 index = 0; index < copy.chunks.size(); index += row_chunks) {
    const std::optional<u64> row = rows.address();
    const u64 start = row.value_or(0) + first;
    // The bytes of this row that lie in the tensor.
    const s32 begin = std::clamp<s64>(-first, 0, pitch);
    const s32 stop = row ? std::clamp<s64>(end - first, 0, pitch) : 0;
    u32 *const chunks = &copy.chunks[index], *const bytes = &copy.bytes[index];
    u64* const global = &copy.global[index];
#pragma omp simd simdlen(8)
    for (u32 i = 0; i < row_chunks; ++i) {
      const s32 at = i * kChunkBytes, left = at >= begin && at < stop ? stop - at : 0;
      chunks[i] = swizzled(shared_address + at, width);
      global[i] = start + at;
      bytes[i] = left < s32{kChunkBytes} ? left : kChunkBytes;
    }
    shared_address += pitch;
    rows.advance();
  }
}

}  // namespace gridlock::machine
