// The shadow with its shortcuts and without, against a history that forgets nothing.
#include "check/races/line_recorder.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "races/fake_run.h"

namespace gridlock::check {
namespace {

constexpr u32 kBytes = 4 * kLineBytes;

// The second is not of the kind kStore, so that no race is excused for the values stored.
enum PlainSiteId : u32 { kRead, kWrite };

class Shadow {
 public:
  Shadow(FakeRun& fake, bool shortcuts) : fake_(fake) {
    rules_.begin(fake.run, fake.layout);
    recorder_.begin(shortcuts);
  }

  void add(const Access& access, Record record) {
    const WarpView view = fake_.order.view(*access.warp, false);
    recorder_.record_plain({nullptr, 0, global_.arena(), view, &access}, {access, record});
  }
  bool has_race() const { return !rules_.races().empty(); }
  const Line& line(u32 offset) { return global_.line(offset); }

 private:
  FakeRun& fake_;
  RaceRules rules_{fake_.order};
  GlobalShadow global_;
  LineRecorder recorder_{fake_.layout, fake_.order, rules_, global_};
};

// Every access to every byte since its last write.
class History {
 public:
  enum class Verdict : u8 { kClean, kRace, kRaceAmongManyReaders };

  explicit History(FakeRun& fake) : fake_(fake) {}

  Verdict add(const Access& access, Record first) {
    const WarpView view = fake_.order.view(*access.warp, false);
    Verdict verdict = Verdict::kClean;
    for (const u32 lane : isa::lanes_of(access.lanes)) {
      for (u32 at = 0; at < access.size; ++at) {
        std::vector<Record>& all = bytes_[access.offsets[lane] + at];
        const bool races = std::ranges::any_of(all, [&](Record old) {
          return (old.wrote() || first.wrote()) &&
                 !fake_.order.before(fake_.layout.epoch(old), view, lane);
        });
        // A cell keeps two readers, but always the last write.
        const bool may_be_missed =
            first.wrote() && std::ranges::count(all, false, &Record::wrote) > 2;
        if (races && verdict != Verdict::kRace) {
          verdict = may_be_missed ? Verdict::kRaceAmongManyReaders : Verdict::kRace;
        }
        if (first.wrote()) all.clear();
        all.push_back(first.in_lane(lane));
      }
    }
    return verdict;
  }

 private:
  FakeRun& fake_;
  std::vector<std::vector<Record>> bytes_{kBytes};
};

class Shortcuts : public testing::Test {
 protected:
  static FakeRun fake_run() { return FakeRun({{.kind = isa::Site::Kind::kLoad}, {}}); }

  // Lane i of some touches the element `first + i * stride`, round the end of the memory.
  static Access strided(FakeRun& fake, const Actor& actor, u32 size, u32 first, u32 stride) {
    Access access = fake.access(actor, size);
    for (u32 lane = 0; lane < isa::kWarpSize; ++lane) {
      access.offsets[lane] = (first + lane * stride) * size % kBytes;
      if (!isa::has_lane(actor.lanes & actor.lanes << 1, lane)) continue;
      const u32 step = access.offsets[lane] - access.offsets[lane - 1];
      access.follows |= step == size ? isa::lane_bit(lane) : 0;
      access.repeats |= step == 0 ? isa::lane_bit(lane) : 0;
    }
    return access;
  }

  static Record record_of(const FakeRun& fake, const Actor& actor) {
    const u32 block = actor.warp->block->id;
    return fake.layout.pack(block, actor.warp->index, actor.site_id, fake.clock(block),
                            actor.site_id == kWrite ? Record::kWrote : 0);
  }

  u32 below(u32 limit) { return random_() % limit; }

  // Mostly one block does it, or the two would race at once.
  Access random_step(FakeRun& fake) {
    const u32 block = below(12) == 0 ? 1 : 0, warp = below(FakeRun::kWarps);
    const u32 count = below(2) == 0 ? isa::kWarpSize : 1 + below(isa::kWarpSize);
    const LaneMask lanes = isa::lanes_from(below(isa::kWarpSize - count + 1), count);
    const Actor actor = fake.actor(block, warp, lanes, below(3) == 0 ? kWrite : kRead);
    if (below(2) == 0) fake.barrier(block);
    if (below(3) == 0) fake.order.sync_warp(actor);
    constexpr std::array<u32, 6> kStrides{0, 1, 1, 1, 2, 7};
    const u32 size = 1U << below(5), first = below(2) == 0 ? 0 : below(kBytes);
    return strided(fake, actor, size, first, kStrides[below(kStrides.size())]);
  }

 private:
  std::mt19937 random_{1};
};

TEST_F(Shortcuts, AreSpansAndThinCellsAndCanBeTurnedOff) {
  FakeRun fake = fake_run();
  Shadow quick(fake, true), plain(fake, false);
  const Actor actor = fake.actor(0, 0, isa::kAllLanes, kWrite);
  const Access regular = strided(fake, actor, 4, 0, 1), scattered = strided(fake, actor, 4, 32, 2);
  for (Shadow* const shadow : {&quick, &plain}) {
    for (const Access& access : {regular, scattered}) shadow->add(access, record_of(fake, actor));
  }
  EXPECT_FALSE(quick.line(0).empty() || quick.line(0).has_cells());
  EXPECT_TRUE(quick.line(kLineBytes).is_thin());
  for (const u32 offset : {0U, kLineBytes}) {
    EXPECT_TRUE(plain.line(offset).has_cells() && !plain.line(offset).is_thin());
  }
}

TEST_F(Shortcuts, KeepTheOverlappingRowsOfAStencilAsSpans) {
  for (const bool has_barrier : {true, false}) {
    FakeRun fake = fake_run();
    Shadow shadow(fake, true);
    const auto add_row = [&](u32 warp, PlainSiteId site, u32 first) {
      const Actor actor = fake.actor(0, warp, isa::kAllLanes, site);
      shadow.add(strided(fake, actor, 4, first, 1), record_of(fake, actor));
    };
    add_row(0, kWrite, 32);
    fake.barrier(0);
    for (const u32 first : {31, 33}) add_row(0, kRead, first);
    for (const u32 first : {1, 63}) add_row(1, kRead, first);
    EXPECT_FALSE(shadow.line(kLineBytes).has_cells() || shadow.has_race());
    if (has_barrier) fake.barrier(0);
    add_row(0, kWrite, 32);
    EXPECT_EQ(shadow.has_race(), !has_barrier);
    EXPECT_EQ(shadow.line(kLineBytes).has_cells(), !has_barrier);
  }
}

TEST_F(Shortcuts, FindTheFirstRaceWhereAFullHistoryDoes) {
  u32 races = 0, clean_steps = 0;
  for (int round = 0; round < 200; ++round) {
    FakeRun fake = fake_run();
    Shadow quick(fake, true), plain(fake, false);
    History history(fake);
    auto verdict = History::Verdict::kClean;
    for (int step = 0; step < 20 && verdict == History::Verdict::kClean; ++step) {
      const Access access = random_step(fake);
      const Record record = record_of(fake, access);
      verdict = history.add(access, record);
      if (verdict == History::Verdict::kRaceAmongManyReaders) break;
      const bool is_race = verdict == History::Verdict::kRace;
      ++(is_race ? races : clean_steps);
      quick.add(access, record);
      plain.add(access, record);
      ASSERT_EQ(quick.has_race(), is_race) << "round " << round << ", step " << step;
      ASSERT_EQ(plain.has_race(), is_race) << "round " << round << ", step " << step;
    }
  }
  EXPECT_GT(races, 100U);
  EXPECT_GT(clean_steps, 400U);
}

}  // namespace
}  // namespace gridlock::check
