// Races between operations in a long history, against a comparison of every pair.
#include <gtest/gtest.h>

#include <cstring>
#include <set>

#include "base/random.h"
#include "check/streams/stream_races.h"
#include "streams/operations.h"

namespace gridlock::check {
namespace {

constexpr u32 kStreams = 3, kBuffers = 4, kOperations = 200;

// It touches the first word of one buffer, and bytes of its own, so that it repeats no other.
struct Step {
  Fake operation;
  u8 value;

  const memory::Touch& touch() const { return operation->touches[0]; }
  bool races_with(const Step& later) const {
    const memory::Touch &own = touch(), &other = later.touch();
    const bool writes_same =
        own.writes && other.writes && !own.strong && !other.strong && value == later.value;
    return own.allocation == other.allocation && (own.writes || other.writes) &&
           !(own.strong && other.strong) && !writes_same &&
           !operation->precedes(*later.operation) && !later.operation->precedes(*operation);
  }
};

struct LaterOfEachRace final : ConflictSink {
  bool is_suppressed(const Conflict&) override { return false; }
  void report(const Conflict& race) override { serials.insert(race.second.operation->serial); }

  std::set<u64> serials;
};

// In the order in which they end. Now and then that is after work which follows their signal.
std::vector<Step> random_steps(Random& random, memory::AddressSpace& memory) {
  const auto allocate = [&](u64 bytes) {
    return &memory.allocate(bytes, memory::Allocation::Kind::kDevice);
  };
  const memory::Allocation* const slices = allocate(kOperations + 1);
  std::array<const memory::Allocation*, kBuffers> buffers{};
  for (auto& buffer : buffers) buffer = allocate(4);
  std::array<StreamClock, kStreams> clocks;
  std::vector<Step> all;
  for (u64 serial = 1; serial <= kOperations; ++serial) {
    const u64 stream = random.below(kStreams);
    all.push_back(
        {std::make_shared<FakeOperation>(StreamOperation{.serial = serial, .stream = stream}),
         random.below(8) == 0 ? u8{1} : u8{0}});
    FakeOperation& operation = *all.back().operation;
    if (random.below(3) == 0) clocks[stream].join(clocks[random.below(kStreams)]);
    clocks[stream].raise(stream, serial);
    operation.waits_for = clocks[stream];
    operation.touches = {{.allocation = buffers[random.below(kBuffers)],
                          .writes = random.below(4) != 0,
                          .strong = random.below(8) == 0,
                          .ranges = {{0, 4}}},
                         {.allocation = slices, .writes = true, .ranges = {{serial, serial + 1}}}};
  }
  for (std::size_t i = 1; i < all.size(); ++i) {
    if (all[i - 1].operation->stream != all[i].operation->stream && random.below(2) == 0)
      std::swap(all[i - 1], all[i]);
  }
  return all;
}

TEST(ALongHistory, HasTheRacesOfEveryPairHoweverOftenBuffersAreUsedAgain) {
  std::size_t races = 0;
  for (u64 seed = 1; seed <= 60; ++seed) {
    Random random(seed);
    memory::AddressSpace memory;
    LaterOfEachRace found;
    StreamRaces history(memory, found);
    const std::vector<Step> all = random_steps(random, memory);
    std::set<u64> expected;
    for (auto later = all.begin(); later != all.end(); ++later) {
      if (later->touch().writes) std::memset(later->touch().allocation->data, later->value, 4);
      if (std::any_of(all.begin(), later,
                      [&](const Step& past) { return past.races_with(*later); }))
        expected.insert(later->operation->serial);
      const std::shared_ptr<OrderedOperation> group = later->operation;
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
