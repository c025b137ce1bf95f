#include "check/streams/host_races.h"

#include "streams/operations.h"

namespace gridlock::check {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

// An instruction's address stands for its line.
class Host : public Operations {
 protected:
  static HostRaces::Access access(memory::Address address, bool writes, u32 line) {
    return {address, 4, writes, line, false, [line] { return Location{.line = line}; }};
  }
  HostRaces::Access load(u64 offset, u32 line = 50) const {
    return access(a.address + offset, false, line);
  }
  HostRaces::Access store(u64 offset, u32 line = 60) const {
    return access(a.address + offset, true, line);
  }

  HostRaces::Verdict after(const Fake& ended, const HostRaces::Access& access) {
    races.begin_access(access, next_serial, false);
    return races.compare(access, *ended, false);
  }
  // True if the pending work should run.
  bool log(const HostRaces::Access& access) {
    races.begin_access(access, next_serial, true);
    return races.wants_work_run();
  }
  HostRaces::Verdict run(const Fake& pending) {
    return races.compare_log(*pending, 0, races.now());
  }

  HostRaces races{*this};
};

TEST_F(Host, RacesOnlyOnBytesThatOneSideWrites) {
  const Fake work = kernel(1, {reads(a, {0, 16}), writes(a, {16, 32})});
  EXPECT_FALSE(after(work, load(0)).raced);
  EXPECT_FALSE(after(work, store(32)).raced);
  EXPECT_TRUE(after(work, store(0)).raced);
  EXPECT_TRUE(after(work, load(14)).raced);
  ASSERT_THAT(lines(), ElementsAre(Pair(1, 60), Pair(2, 50)));
  EXPECT_TRUE(conflicts[1].second.by_host());
  EXPECT_EQ(conflicts[1].subject.offset, 16);
}

TEST_F(Host, AcquiresOnlyWhatAFlagReleased) {
  const Fake work = kernel(1, {writes(a, {8, 64}), strongly(writes(a, {0, 4}))});
  synchronize(*work, 0, a.address, 32);
  EXPECT_TRUE(after(work, load(8, 51)).raced);
  EXPECT_TRUE(after(work, load(0)).saw_flag);
  EXPECT_FALSE(after(work, load(28, 52)).raced);
  EXPECT_TRUE(after(work, load(32, 53)).raced);
  EXPECT_THAT(lines(), ElementsAre(Pair(2, 51), Pair(2, 53)));
  EXPECT_TRUE(conflicts[1].follows_flag);
}

TEST_F(Host, ReleasesOnlyWhatItDidBeforeAFlag) {
  const Fake work = kernel(1, {reads(a, {8, 64}), strongly(reads(a, {0, 4}))});
  synchronize(*work, 0, a.address, 64);
  log(store(8, 61));
  log(store(0, 62));
  log(store(12, 63));
  EXPECT_EQ(run(work).set_flag_at, 2);
  EXPECT_THAT(lines(), ElementsAre(Pair(1, 63)));
}

TEST_F(Host, OneEarlyLookGivesOneRaceWithWorkThatWasPending) {
  const Fake first = kernel(1, {writes(a, {0, 4})}), second = kernel(1, first->touches);
  EXPECT_FALSE(log(load(0)));
  const Fake submitted_later = kernel(1, first->touches);
  EXPECT_FALSE(races.has_accesses_after(submitted_later->serial));
  EXPECT_TRUE(run(first).raced);
  EXPECT_FALSE(run(second).raced);
  EXPECT_EQ(conflicts.size(), 1);
}

TEST_F(Host, MayPollAnAtomicOfTheGpusScopeButNotLookAtItOnce) {
  const Fake work = kernel(1, {strongly(writes(a, {0, 8}))});
  work->touches[0].system_wide = false;
  EXPECT_FALSE(log(load(0)));
  EXPECT_FALSE(log(load(0)));
  EXPECT_TRUE(log(load(0)));
  EXPECT_FALSE(run(work).raced);
  EXPECT_THAT(conflicts, IsEmpty());
  EXPECT_TRUE(after(work, load(4, 51)).raced);
}

TEST_F(Host, ASuppressedAccessIsReportedOnceAndHidesNoOther) {
  suppressed_lines = {50};
  const Fake work = kernel(1, {writes(a, {0, 64})});
  log(load(0));
  log(load(4));
  EXPECT_FALSE(run(work).raced);
  EXPECT_FALSE(after(work, load(8)).raced);
  EXPECT_TRUE(after(work, load(8, 51)).raced);
  EXPECT_THAT(lines(), ElementsAre(Pair(2, 50), Pair(2, 51)));
}

}  // namespace
}  // namespace gridlock::check
