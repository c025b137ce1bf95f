#include "machine/instructions/tensor/outer_products.h"

#include "base/half_float.h"
#include "isa/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/instructions/tensor/outer_products.cpp"
#include <hwy/foreach_target.h>

#include "isa/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gridlock::machine::HWY_NAMESPACE {
namespace {

using namespace isa::HWY_NAMESPACE;

using Floats = hn::Rebind<float, Words>;
using FloatVector = hn::Vec<Floats>;

HWY_INLINE FloatVector load_floats(const Plane& plane, u32 lane) {
  return hn::BitCast(Floats(), load(plane, lane));
}

// Two vectors of lanes, for so many groups of 8 columns. Their sums stay in the CPU's registers.
// Sum `i` is of the group i / 8, the half of the rows i / 4 % 2, the odd columns if i / 2 % 2, and
// the vector i % 2.
template <u32 kGroups>
HWY_INLINE void multiply_block(const OuterProducts& job, u32 group, u32 first_lane) {
  constexpr u32 kSums = 8 * kGroups;
  Plane* const* const planes = job.sums + 4 * group;
  const auto lane_of = [&](u32 i) { return first_lane + i % 2 * kVectorLanes; };
  FloatVector sums[kSums];
#pragma GCC unroll 24
  for (u32 i = 0; i < kSums; ++i)
    sums[i] = job.accumulates ? load_floats(*planes[i / 2], lane_of(i)) : hn::Zero(Floats());
  const u32 depth = job.k;
  const float* b = job.b + 8 * depth * group;
  for (const Plane *a = job.a, *const end = a + 2 * depth; a != end; a += 2, b += 8) {
#pragma GCC unroll 24
    for (u32 i = 0; i < kSums; ++i) {
      const float* const columns = b + i / 8 * 8 * depth + i / 2 % 2 * 4;
      sums[i] = hn::MulAdd(
          load_floats(a[i / 4 % 2], lane_of(i)),
          hn::LoadDup128(Floats(), columns + (kVectorLanes < 4 ? lane_of(i) % 4 : 0)), sums[i]);
    }
  }
#pragma GCC unroll 24
  for (u32 i = 0; i < kSums; ++i) {
    const Mask is_number = hn::RebindMask(Words(), hn::Eq(sums[i], sums[i]));
    store(hn::IfThenElse(is_number, hn::BitCast(Words(), sums[i]), splat(0x7fffffff)),
          *planes[i / 2], lane_of(i));
  }
}

void multiply_add(const OuterProducts& job) {
  constexpr u32 kGroups = kVectorLanes >= 16 ? 2 : 1;  // CPUs with such vectors have 32 of them
  for (u32 lane = 0; lane < kWarpSize; lane += 2 * kVectorLanes) {
    u32 group = 0;
    for (; group + kGroups <= job.columns / 8; group += kGroups)
      multiply_block<kGroups>(job, group, lane);
    if (group < job.columns / 8) multiply_block<1>(job, group, lane);
  }
}

void widen_halves(const Plane& pairs, Plane* floats) {
#if HWY_TARGET <= HWY_AVX2 && HWY_ARCH_X86
  const hn::Rebind<hwy::float16_t, Words> halves;
  for (u32 lane = 0; lane < kWarpSize; lane += kVectorLanes) {
    const auto* const from = reinterpret_cast<const hwy::float16_t*>(pairs.lane + lane);
    const Vector first = hn::BitCast(Words(), hn::PromoteTo(Floats(), hn::LoadU(halves, from)));
    const Vector second =
        hn::BitCast(Words(), hn::PromoteTo(Floats(), hn::LoadU(halves, from + kVectorLanes)));
    store(hn::ConcatEven(Words(), second, first), floats[0], lane);
    store(hn::ConcatOdd(Words(), second, first), floats[1], lane);
  }
#else
  // Where the CPU can't convert, Highway's stand-in knows no infinity.
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    floats[0][lane] = std::bit_cast<u32>(f16_to_float(pairs[lane]));
    floats[1][lane] = std::bit_cast<u32>(f16_to_float(pairs[lane] >> 16));
  }
#endif
}

}  // namespace

ProductKernels product_kernels() { return {multiply_add, widen_halves}; }

}  // namespace gridlock::machine::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gridlock::machine {

ProductKernels product_kernels_for(VectorLevel level) {
  return GRIDLOCK_HIGHWAY_VERSION(level, product_kernels)();
}

const ProductKernels kProductKernels = product_kernels_for(best_vector_level());

}  // namespace gridlock::machine
#endif
