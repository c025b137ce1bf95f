// Highway includes this once for each target, hence the unusual guard.
#if defined(GRIDLOCK_MACHINE_PORT_BOUNDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDLOCK_MACHINE_PORT_BOUNDS_INL_H
#undef GRIDLOCK_MACHINE_PORT_BOUNDS_INL_H
#else
#define GRIDLOCK_MACHINE_PORT_BOUNDS_INL_H
#endif

#include "isa/vectors-inl.h"
#include "machine/isa_names.h"

HWY_BEFORE_NAMESPACE();
namespace gridlock::machine::port::HWY_NAMESPACE {

using namespace isa::HWY_NAMESPACE;

// Tests the bounds and alignment of any addresses. `size` is no more than `length`.
template <bool kWide>
class Bounds {
 public:
  HWY_INLINE Bounds(u64 start, u32 length, u64 displacement, u32 size)
      : origin_(start - displacement), start_(start), limit_(length - size), size_(size) {}

  // Gives the lanes' offsets from the start, and returns a vector that is zero where they are
  // valid.
  HWY_INLINE Vector test(const Plane* addresses, u32 lane, Plane& offsets) const {
    const Vector own = load(addresses[0], lane), low = splat(origin_), offset = hn::Sub(own, low);
    store(offset, offsets, lane);
    const Vector beyond = hn::Xor(hn::Max(offset, splat(limit_)), splat(limit_));
    const Vector misaligned = hn::And(hn::Add(offset, splat(start_)), splat(size_ - 1));
    if (!kWide) return hn::Or(beyond, misaligned);
    const Vector borrow = hn::VecFromMask(Words(), hn::Lt(own, low));
    const Vector high = hn::Add(hn::Sub(load(addresses[1], lane), splat(origin_ >> 32)), borrow);
    return hn::Or(hn::Or(beyond, misaligned), high);
  }

  // Whether test() would pass all 32 lanes. With an aligned start, and no carry into the high word,
  // only the largest offset and the union of their bits need a look.
  HWY_INLINE bool holds_all(const Plane* addresses, Plane& offsets) const {
    const bool may_carry = kWide && static_cast<u32>(origin_) > ~limit_;
    Vector wrong = splat(0);
    if (may_carry || (start_ & (size_ - 1)) != 0) [[unlikely]] {
      for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes)
        wrong = hn::Or(wrong, test(addresses, lane, offsets));
      return all_equal(wrong, splat(0));
    }
    Vector largest = splat(limit_), bits = splat(0);
    for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes) {
      const Vector offset = hn::Sub(load(addresses[0], lane), splat(origin_));
      store(offset, offsets, lane);
      largest = hn::Max(largest, offset);
      bits = hn::Or(bits, offset);
      if (kWide) wrong = hn::Or(wrong, hn::Xor(load(addresses[1], lane), splat(origin_ >> 32)));
    }
    wrong = hn::Or(wrong, hn::Xor(largest, splat(limit_)));
    return all_equal(hn::Or(wrong, hn::And(bits, splat(size_ - 1))), splat(0));
  }

 private:
  u64 origin_;
  u32 start_;
  u32 limit_;
  u32 size_;
};

}  // namespace gridlock::machine::port::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
