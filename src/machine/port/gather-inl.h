// Reads a value for each lane. Lanes mostly read one address, or words side by side, and the CPU's
// own gather instructions are slower than testing for that. Highway includes this once for each
// target, hence the unusual guard.
#if defined(GRIDLOCK_MACHINE_PORT_GATHER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDLOCK_MACHINE_PORT_GATHER_INL_H
#undef GRIDLOCK_MACHINE_PORT_GATHER_INL_H
#else
#define GRIDLOCK_MACHINE_PORT_GATHER_INL_H
#endif

#include "isa/vectors-inl.h"
#include "machine/isa_names.h"

HWY_BEFORE_NAMESPACE();
namespace gridlock::machine::port::HWY_NAMESPACE {

using namespace isa::HWY_NAMESPACE;

// Each lane gets its lower neighbour's word, and the first the last's.
HWY_INLINE Vector rotate_up(Vector vector) {
  const Vector from = hn::And(hn::Iota(Words(), kVectorLanes - 1), splat(kVectorLanes - 1));
  return hn::TableLookupLanes(vector, hn::IndicesFromVec(Words(), from));
}

template <class T>
HWY_INLINE u32 read_extended(const std::byte* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return static_cast<s32>(value);
}

#if HWY_TARGET == HWY_SCALAR
template <class T>
HWY_INLINE Vector read_each(const std::byte* data, const u32* offsets) {
  return splat(read_extended<T>(data + *offsets));
}

HWY_INLINE void read_four_words(const std::byte* data, const u32* offsets, Plane* const* to,
                                u32 lane) {
  for (u32 word = 0; word < 4; ++word)
    store(read_each<u32>(data + 4 * word, offsets), *to[word], lane);
}
#else
// A vector of 128-bit blocks, of which block(lane) makes the one that starts at `lane`.
template <class Tag, class Block>
HWY_INLINE hn::Vec<Tag> from_blocks(Tag tag, u32 lane, const Block& block) {
  constexpr u32 kHalf = hn::MaxLanes(Tag()) / 2;
  if constexpr (2 * kHalf * sizeof(u32) == 16) {
    return block(tag, lane);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, from_blocks(half, lane + kHalf, block), from_blocks(half, lane, block));
  }
}

template <class T>
struct OneFromEachLane {
  const std::byte* data;
  const u32* offsets;

  template <class Tag>
  HWY_INLINE hn::Vec<Tag> operator()(Tag tag, u32 lane) const {
    auto block = hn::Set(tag, read_extended<T>(data + offsets[lane]));
    for (u32 i = 1; i < 4; ++i)
      block = hn::InsertLane(block, i, read_extended<T>(data + offsets[lane + i]));
    return block;
  }
};

struct FourFromOneLane {
  const std::byte* data;
  const u32* offsets;

  template <class Tag>
  HWY_INLINE hn::Vec<Tag> operator()(Tag tag, u32 lane) const {
    return hn::LoadU(tag, reinterpret_cast<const u32*>(data + offsets[lane]));
  }
};

template <class T>
HWY_INLINE Vector read_each(const std::byte* data, const u32* offsets) {
  return from_blocks(Words(), 0, OneFromEachLane<T>{data, offsets});
}

// Each block of four lanes is a matrix, which is transposed.
HWY_INLINE void read_four_words(const std::byte* data, const u32* offsets, Plane* const* to,
                                u32 lane) {
  const hn::Repartition<u64, Words> pairs;
  Vector rows[4];
  for (u32 i = 0; i < 4; ++i) rows[i] = from_blocks(Words(), i, FourFromOneLane{data, offsets});
  const Vector halves[] = {hn::InterleaveLower(Words(), rows[0], rows[1]),
                           hn::InterleaveLower(Words(), rows[2], rows[3]),
                           hn::InterleaveUpper(Words(), rows[0], rows[1]),
                           hn::InterleaveUpper(Words(), rows[2], rows[3])};
  for (u32 word = 0; word < 4; word += 2) {
    const auto a = hn::BitCast(pairs, halves[word]), b = hn::BitCast(pairs, halves[word + 1]);
    store(hn::BitCast(Words(), hn::InterleaveLower(pairs, a, b)), *to[word], lane);
    store(hn::BitCast(Words(), hn::InterleaveUpper(pairs, a, b)), *to[word + 1], lane);
  }
}
#endif

template <class T>
HWY_INLINE Vector read_row(const std::byte* first) {
  const auto row = hn::LoadU(hn::Rebind<T, Words>(), reinterpret_cast<const T*>(first));
  if constexpr (sizeof(T) == 4) {
    return row;
  } else {
    return hn::BitCast(Words(), hn::PromoteTo(hn::Rebind<s32, Words>(), row));
  }
}

template <class T, u32 kWords>
HWY_INLINE void gather(const std::byte* data, const Plane& offsets, Plane* const* to) {
  const Vector steps = hn::Mul(hn::Iota(Words(), 0), splat(sizeof(T)));
  for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes) {
    const std::byte* const first = data + offsets[lane];
    const Vector distance = hn::Sub(load(offsets, lane), splat(offsets[lane]));
    if (kWords == 1 && all_equal(distance, steps)) {
      store(read_row<T>(first), *to[0], lane);
    } else if (all_equal(distance, splat(0))) {
      for (u32 word = 0; word < kWords; ++word)
        store(splat(read_extended<T>(first + 4 * word)), *to[word], lane);
    } else if (kWords == 4) {
      read_four_words(data, offsets.lane + lane, to, lane);
    } else {
      for (u32 word = 0; word < kWords; ++word)
        store(read_each<T>(data + 4 * word, offsets.lane + lane), *to[word], lane);
    }
  }
}

}  // namespace gridlock::machine::port::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
