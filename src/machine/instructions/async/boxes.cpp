#include "machine/instructions/async/boxes.h"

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

void lay_out_box(const TensorMap& map, const BoxOrigin& origin, u32 shared_address,
                 port::BulkCopy& copy) {
  constexpr u16 kNanHalf = 0x7ff7;  // repeated, it is a NaN of every type
  const u32 row_chunks = map.row_bytes() / kChunkBytes, pitch = pitch_of(map);
  const s64 first = s64{origin.coordinates[0]} * map.element_bytes();
  const s64 end = map.extent(0) * map.element_bytes();
  copy.element_bytes = map.element_bytes();
  for (u32 at = 0; at < kChunkBytes && map.fills_with_nan != 0; at += sizeof kNanHalf)
    std::memcpy(&copy.fill[at], &kNanHalf, sizeof kNanHalf);
  copy.chunks.resize(map.rows() * row_chunks);
  copy.pieces.resize(copy.chunks.size());
  Rows rows(map, origin);
  for (u32 index = 0; index < copy.chunks.size(); shared_address += pitch, rows.advance()) {
    const std::optional<u64> row = rows.address();
    for (u32 chunk = 0; chunk < row_chunks; ++chunk, ++index) {
      const s64 at = first + chunk * kChunkBytes;
      const s64 bytes = row && at >= 0 ? std::clamp<s64>(end - at, 0, kChunkBytes) : 0;
      copy.chunks[index] = swizzled(shared_address + chunk * kChunkBytes, 1U << map.swizzle);
      copy.pieces[index] = {row.value_or(0) + at, static_cast<u32>(bytes)};
    }
  }
}

}  // namespace gridlock::machine
