// Races between operations in a long history, against a comparison of every pair.
#include "check/streams/stream_races.h"

#include <gtest/gtest.h>

#include <cstring>
#include <set>

#include "base/random.h"

namespace gridlock::check {
namespace {

constexpr u32 kStreams = 3, kBuffers = 4, kOperations = 200;

// It touches the first word of one buffer, and bytes of its own, so that it repeats no other.
struct Operation final : OrderedOperation {
  Operation() : OrderedOperation({}) {}

  bool precedes(const OrderedOperation& later) const override {
    return covers(later.clock(), stream, serial);
  }
  bool was_awaited_before(u64) const override { return false; }
  StreamClock clock() const override { return after; }
  const memory::Footprint& footprint() const override { return touches; }
  void drop_footprint() override { touches = {}; }

  bool races_with(const Operation& later) const {
    const memory::Touch &own = touches[0], &other = later.touches[0];
    const bool writes_same =
        own.writes && other.writes && !own.strong && !other.strong && value == later.value;
    return own.allocation == other.allocation && (own.writes || other.writes) &&
           !(own.strong && other.strong) && !writes_same && !precedes(later) &&
           !later.precedes(*this);
  }

  StreamClock after;
  memory::Footprint touches;
  u8 value = 0;
};
using Operations = std::vector<std::shared_ptr<Operation>>;

struct LaterOfEachRace final : ConflictSink {
  bool is_suppressed(const Conflict&) override { return false; }
  void report(const Conflict& race) override { serials.insert(race.second.operation->serial); }

  std::set<u64> serials;
};

// In the order in which they end. Now and then that is after work which follows their signal.
Operations random_operations(Random& random, memory::AddressSpace& memory) {
  const auto allocate = [&](u64 bytes) {
    return &memory.allocate(bytes, memory::Allocation::Kind::kDevice);
  };
  const memory::Allocation* const slices = allocate(kOperations + 1);
  std::array<const memory::Allocation*, kBuffers> buffers{};
  for (auto& buffer : buffers) buffer = allocate(4);
  std::array<StreamClock, kStreams> clocks;
  Operations all;
  for (u64 serial = 1; serial <= kOperations; ++serial) {
    Operation& operation = *all.emplace_back(std::make_shared<Operation>());
    operation.serial = serial;
    operation.stream = random.below(kStreams);
    StreamClock& clock = clocks[operation.stream];
    if (random.below(3) == 0) join(clock, clocks[random.below(kStreams)]);
    clock[operation.stream] = serial;
    operation.after = clock;
    operation.value = random.below(8) == 0 ? 1 : 0;
    operation.touches = {{.allocation = buffers[random.below(kBuffers)],
                          .writes = random.below(4) != 0,
                          .strong = random.below(8) == 0,
                          .ranges = {{0, 4}}},
                         {.allocation = slices, .writes = true, .ranges = {{serial, serial + 1}}}};
  }
  for (std::size_t i = 1; i < all.size(); ++i) {
    if (all[i - 1]->stream != all[i]->stream && random.below(2) == 0) std::swap(all[i - 1], all[i]);
  }
  return all;
}

TEST(StreamRaces, AreThoseOfEveryPairHoweverOftenBuffersAreUsedAgain) {
  std::size_t races = 0;
  for (u64 seed = 1; seed <= 60; ++seed) {
    Random random(seed);
    memory::AddressSpace memory;
    LaterOfEachRace found;
    StreamRaces history(memory, found);
    const Operations all = random_operations(random, memory);
    std::set<u64> expected;
    for (auto later = all.begin(); later != all.end(); ++later) {
      const Operation& own = **later;
      const memory::Touch& touch = own.touches[0];
      if (touch.writes) std::memset(touch.allocation->data, own.value, 4);
      if (std::any_of(all.begin(), later, [&](const auto& past) { return past->races_with(own); }))
        expected.insert(own.serial);
      const std::shared_ptr<OrderedOperation> group = *later;
      history.check({&group, 1});
    }
    ASSERT_EQ(found.serials, expected) << "seed " << seed;
    races += expected.size();
  }
  EXPECT_GT(races, 1000U);
  EXPECT_LT(races, 45U * kOperations);
}

}  // namespace
}  // namespace gridlock::check
