// The screen against a list of every access: it must doubt exactly those that race.
#include "check/races/screen.h"

#include <gtest/gtest.h>

#include <tuple>

#include "base/random.h"

namespace gridlock::check {
namespace {

using Kind = isa::Site::Kind;

class ScreenedBlock {
 public:
  static constexpr u32 kBytes = 1024;

  ScreenedBlock() { start(); }

  void start() {
    screen_.start_block();
    made_.clear();
    clock_ = 1;
    barrier_ = 0;
    synced_ = {};
  }
  void barrier() {
    barrier_ = ++clock_;
    made_.clear();
  }
  void sync_warp(u32 warp) { synced_[warp] = ++clock_; }

  // Lane i touches the element first + i * step.
  bool passes(u32 warp, LaneMask lanes, Kind kind, u8 size, u32 first, u32 step) {
    const isa::Site site{.kind = kind, .size = size, .element_size = size};
    Access access{};
    access.lanes = lanes;
    access.size = size;
    bool races = false;
    for (const u32 lane : isa::lanes_of(lanes)) {
      const u32 offset = access.offsets[lane] = (first + lane * step) * size % kBytes;
      const bool has_neighbour = lane > 0 && isa::has_lane(lanes, lane - 1);
      if (has_neighbour && offset == access.offsets[lane - 1] + size)
        access.follows |= isa::lane_bit(lane);
      const Made own{warp, lane, clock_, kind, offset, offset + size};
      races |= std::ranges::any_of(made_, [&](const Made& old) { return race(old, own); });
      std::erase_if(made_, [&](const Made& old) {
        return std::tie(old.warp, old.lane, old.kind, old.begin, old.end) ==
               std::tie(own.warp, own.lane, own.kind, own.begin, own.end);
      });
      made_.push_back(own);
    }
    const bool passed = screen_.passes({access, Record(0)}, site, kBytes,
                                       {.block = 0,
                                        .warp = warp,
                                        .barrier = barrier_,
                                        .synced = synced_[warp],
                                        .block_acquired = 0,
                                        .acquired = nullptr,
                                        .lane_syncs = nullptr});
    EXPECT_EQ(passed, !races);
    return passed;
  }

 private:
  struct Made {
    u32 warp;
    u32 lane;
    u32 clock;
    Kind kind;
    u32 begin;
    u32 end;
  };

  bool race(const Made& old, const Made& own) const {
    const bool is_ordered =
        old.warp == own.warp && (old.lane == own.lane || old.clock < synced_[own.warp]);
    return old.begin < own.end && own.begin < old.end && !is_ordered &&
           (old.kind != own.kind || own.kind == Kind::kStore);
  }

  Screen screen_;
  std::vector<Made> made_;  // since the last barrier
  u32 clock_ = 1;
  u32 barrier_ = 0;
  std::array<u32, 32> synced_{};
};

TEST(Screen, DoubtsExactlyTheAccessesThatRace) {
  u32 passed = 0, doubted = 0;
  for (u32 seed = 0; seed < 40 && !HasFailure(); ++seed) {
    Random random(seed);
    ScreenedBlock block;
    const u32 warps = 1 + seed % 3, first_warp = random.below(30);
    for (u32 step = 0; step < 1000; ++step) {
      const u32 warp = first_warp + random.below(warps);
      if (random.below(12) == 0) block.barrier();
      if (random.below(2) == 0) block.sync_warp(warp);
      const Kind kind =
          std::array{Kind::kLoad, Kind::kLoad, Kind::kStore, Kind::kAtomic}[random.below(4)];
      // The smallest sizes come late, so that pieces are split in the middle of a phase.
      const u8 size = kind == Kind::kAtomic ? 4 : 16 >> random.below(1 + step / 200);
      const LaneMask lanes = random.below(4) == 0
                                 ? isa::kAllLanes
                                 : isa::lanes_from(random.below(30), 1 + random.below(2));
      if (block.passes(warp, lanes, kind, size, random.below(64), random.below(3))) {
        ++passed;
      } else {
        ++doubted;
        block.start();
      }
    }
  }
  EXPECT_GT(passed, 20000U);
  EXPECT_GT(doubted, 2000U);
}

TEST(Screen, KeepsWhatItKnowsWhenItsStampsRunOut) {
  for (u32 ending = 0; ending < 4; ++ending) {
    ScreenedBlock block;
    block.passes(0, 1, Kind::kStore, 4, 9, 0);
    block.barrier();
    block.passes(1, 1, Kind::kStore, 4, 0, 0);
    block.sync_warp(1);
    block.passes(1, 1, Kind::kStore, 4, 1, 0);
    for (u32 syncs = 0; syncs < 17000; ++syncs) {
      block.sync_warp(2);
      block.passes(2, 1, Kind::kLoad, 4, 20, 0);
    }
    // By another lane before and after the sync, by another warp, and before the barrier.
    const std::pair<u32, u32> reads[] = {{1, 0}, {1, 1}, {3, 0}, {3, 9}};
    EXPECT_EQ(block.passes(reads[ending].first, 2, Kind::kLoad, 4, reads[ending].second, 0),
              ending % 3 == 0);
  }
}

}  // namespace
}  // namespace gridlock::check
