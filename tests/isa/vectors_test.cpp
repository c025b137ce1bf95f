// Each width of vector that this CPU has, against loops over the lanes.
#include "isa/vectors.h"

#include <gtest/gtest.h>

#include <cmath>

#include "base/half_float.h"
#include "base/random.h"
#include "machine/instructions/tensor/outer_products.h"
#include "machine/port/vector_access.h"

namespace gridlock::isa {
namespace {

using machine::Access;
using namespace machine::port;

template <class Test>
void on_each_level(Test test) {
  for (int level = 0; level <= static_cast<int>(best_vector_level()); ++level) {
    SCOPED_TRACE(level);
    Random random(1);
    for (int round = 0; round < 300 && !testing::Test::HasFailure(); ++round)
      test(VectorLevel(level), random);
  }
}

// Indexes below 64 in the patterns that have ways of their own: in a row, all one, in runs, or any.
Plane random_indexes(Random& random) {
  const u32 pattern = random.below(4), first = random.below(32), run = 1U << random.below(5);
  Plane plane;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    const u32 choices[] = {first + lane, first, first + lane / run, random.below(64)};
    plane[lane] = choices[pattern];
  }
  return plane;
}

LaneMask random_lanes(Random& random) {
  return random.below(2) == 0 ? kAllLanes : random.next() | 4;
}

TEST(Vectors, CompareAndBlendEveryLane) {
  on_each_level([](VectorLevel level, Random& random) {
    const MaskOperations operations = mask_operations_for(level);
    const Plane a = random_indexes(random), b = random_indexes(random);
    const LaneMask lanes = random_lanes(random);
    Plane blended = a, filled = a;
    operations.blend(blended, b, lanes);
    operations.fill(filled, 99, lanes);
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      EXPECT_EQ(blended[lane], has_lane(lanes, lane) ? b[lane] : a[lane]);
      EXPECT_EQ(filled[lane], has_lane(lanes, lane) ? 99 : a[lane]);
      EXPECT_EQ(has_lane(operations.equal_lanes(a, b), lane), a[lane] == b[lane]);
      EXPECT_EQ(has_lane(operations.lanes_holding(a, a[7]), lane), a[lane] == a[7]);
    }
  });
}

TEST(Vectors, PermuteTheLanes) {
  on_each_level([](VectorLevel level, Random& random) {
    Plane sources = random_indexes(random), words, permuted;
    for (u32& source : sources.lane) source %= kWarpSize;
    for (u32& word : words.lane) word = random.next();
    mask_operations_for(level).permute(permuted, words, sources);
    for (u32 lane = 0; lane < kWarpSize; ++lane) EXPECT_EQ(permuted[lane], words[sources[lane]]);
  });
}

TEST(Vectors, WidenEveryKindOfHalf) {
  on_each_level([](VectorLevel level, Random& random) {
    Plane pairs, floats[2];
    for (u32& pair : pairs.lane) pair = random.next();
    pairs[0] = 0xfc00'0001;  // minus infinity, and a subnormal
    machine::product_kernels_for(level).widen_halves(pairs, floats);
    for (u32 i = 0; i < 2 * kWarpSize; ++i) {
      const float expected = f16_to_float(pairs[i / 2] >> i % 2 * 16),
                  found = std::bit_cast<float>(floats[i % 2][i / 2]);
      EXPECT_TRUE(found == expected || (std::isnan(found) && std::isnan(expected))) << expected;
    }
  });
}

TEST(Vectors, AddOuterProductsToEveryLane) {
  on_each_level([](VectorLevel level, Random& random) {
    constexpr u32 kDepth = 3, kColumns = 24;
    const auto bits_of = [](u32 value) { return std::bit_cast<u32>(static_cast<float>(value)); };
    std::array<Plane, 2 * kDepth> a;
    for (Plane& plane : a)
      std::ranges::generate(plane.lane, [&] { return bits_of(random.below(9)); });
    std::array<float, kDepth * kColumns> b;
    std::ranges::generate(b, [&] { return static_cast<float>(random.below(9)); });
    std::array<Plane, kColumns / 2> sums;
    sums.fill(broadcast(bits_of(1)));
    std::array<Plane*, sums.size()> places;
    std::ranges::transform(sums, places.begin(), [](Plane& plane) { return &plane; });
    const bool accumulates = random.below(2) == 0;
    machine::product_kernels_for(level).multiply_add(
        {a.data(), b.data(), kDepth, kColumns, places.data(), accumulates});
    for (u32 i = 0; i < sums.size(); ++i) {
      for (u32 lane = 0; lane < kWarpSize; ++lane) {
        float sum = accumulates ? 1 : 0;
        for (u32 k = 0; k < kDepth; ++k) {
          sum += std::bit_cast<float>(a[2 * k + i / 2 % 2][lane]) *
                 b[(i / 4 * kDepth + k) * 8 + i % 2 * 4 + lane % 4];
        }
        EXPECT_EQ(std::bit_cast<float>(sums[i][lane]), sum);
      }
    }
  });
}

TEST(Vectors, GatherEachUnitInEachPattern) {
  on_each_level([](VectorLevel level, Random& random) {
    constexpr u32 kSizes[kUnits] = {1, 1, 2, 2, 4, 8, 16};
    alignas(16) std::array<std::byte, 1024> memory;
    for (std::byte& byte : memory) byte = static_cast<std::byte>(random.next());
    const u32 unit = random.below(kUnits), size = kSizes[unit];
    Plane offsets = random_indexes(random), words[4];
    for (u32& offset : offsets.lane) offset *= size;
    Plane* const to[] = {&words[0], &words[1], &words[2], &words[3]};
    vector_access_for(level).gather[unit](memory.data(), offsets, to);
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      u32 expected[4] = {};
      std::memcpy(expected, &memory[offsets[lane]], size);
      const u32 sign = Unit(unit) == Unit::kS8 ? 0x80 : Unit(unit) == Unit::kS16 ? 0x8000 : 0;
      expected[0] = (expected[0] ^ sign) - sign;
      for (u32 word = 0; 4 * word < size; ++word)
        EXPECT_EQ(words[word][lane], expected[word]) << unit;
    }
  });
}

TEST(Vectors, PlaceLanesInAWindowThatCrossesFourGibibytes) {
  on_each_level([](VectorLevel level, Random& random) {
    const Window window{0x5FFFFFFC0, 4 * (32 + random.below(32)), false, false};
    const Plane indexes = random_indexes(random), values = random_indexes(random);
    const u32 stray = random.below(2 * kWarpSize);
    const u64 error = std::array<u64, 3>{2, u64{1} << 32, ~u64{0} << 12}[random.below(3)];
    Result<u64> addresses;
    LaneMask valid = 0;
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      addresses.set(lane, window.start - 8 + 4 * indexes[lane] + (lane == stray ? error : 0));
      valid |= lane != stray && 4 * indexes[lane] < window.size ? lane_bit(lane) : 0;
    }
    const LaneMask lanes = random_lanes(random);
    const VectorAccess vectors = vector_access_for(level);
    Access access{};
    const bool placed = vectors.place_lanes({addresses.planes, 8, 0, 4, lanes}, window, access);
    ASSERT_EQ(placed, has_lane(valid, first_lane(lanes)));
    if (!placed) return;
    ASSERT_EQ(access.lanes, lanes & valid);
    std::array<u32, 64> expected{}, memory{};
    for (const u32 lane : lanes_of(access.lanes)) {
      const bool has_neighbour = lane > 0 && has_lane(access.lanes, lane - 1);
      EXPECT_EQ(access.offsets[lane], 4 * indexes[lane]);
      EXPECT_EQ(has_lane(access.follows, lane),
                has_neighbour && indexes[lane] == indexes[lane - 1] + 1);
      EXPECT_EQ(has_lane(access.repeats, lane),
                has_neighbour && indexes[lane] == indexes[lane - 1]);
      expected[indexes[lane]] = values[lane];
    }
    access.size = 4;
    vectors.scatter_words(values, access, reinterpret_cast<std::byte*>(memory.data()));
    EXPECT_EQ(memory, expected);
    const auto [lowest, highest] = std::ranges::minmax(access.offsets.lane);
    EXPECT_EQ(vectors.extent(access.offsets), std::pair(lowest, highest));
  });
}

}  // namespace
}  // namespace gridlock::isa
