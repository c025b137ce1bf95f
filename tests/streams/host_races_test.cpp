#include "check/streams/host_races.h"

#include "check/streams/transfer_buffers.h"
#include "streams/operations.h"

namespace gridlock::check {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using Relation = HostRaces::Relation;

// An instruction's address stands for its line.
class Host : public Operations {
 protected:
  HostRaces::Access load(u64 offset, std::uintptr_t line = 50) const {
    return {a.address + offset, 4, false, line};
  }
  HostRaces::Access store(u64 offset) const { return {a.address + offset, 4, true, 60}; }

  HostRaces races{*this, [](const HostRaces::Access& access) -> memory::HostLine {
                    const auto line = static_cast<u32>(access.instruction);
                    return [line] { return Location{.line = line}; };
                  }};
};

TEST_F(Host, RacesOnlyOnBytesThatOneSideWrites) {
  const Fake work = kernel(1, {reads(a, {0, 16}), writes(a, {16, 32})});
  EXPECT_EQ(races.compare(load(0), *work, false), Relation::kNone);
  EXPECT_EQ(races.compare(store(32), *work, false), Relation::kNone);
  EXPECT_EQ(races.compare(store(0), *work, false), Relation::kRaced);
  EXPECT_EQ(races.compare(load(14), *work, false), Relation::kRaced);
  ASSERT_THAT(lines(), ElementsAre(Pair(1, 60), Pair(2, 50)));
  EXPECT_TRUE(conflicts[1].second.by_host());
  EXPECT_EQ(conflicts[1].subject.offset, 16);
}

TEST_F(Host, SynchronizesThroughAFlagOfWorkThatHasRun) {
  const Fake work = kernel(1, {writes(a, {0, 64}), strongly(writes(a, {0, 4}))});
  EXPECT_EQ(races.compare(load(0), *work, false), Relation::kSynchronized);
  EXPECT_THAT(conflicts, IsEmpty());
}

TEST_F(Host, OneEarlyLookGivesOneRaceWithWorkThatWasPending) {
  const Fake first = kernel(1, {strongly(writes(a, {0, 4}))}), second = kernel(1, first->touches);
  EXPECT_FALSE(races.log(load(0), next_serial));
  const Fake submitted_later = kernel(1, first->touches);
  EXPECT_FALSE(races.has_accesses_after(submitted_later->serial));
  EXPECT_EQ(races.compare_log(*first), Relation::kRaced);
  EXPECT_EQ(races.compare_log(*second), Relation::kNone);
  EXPECT_EQ(conflicts.size(), 1);
}

TEST_F(Host, APollMakesTheWorkRunAndIsNoRace) {
  const Fake work = kernel(1, {strongly(writes(a, {0, 4}))});
  EXPECT_FALSE(races.log(load(0), next_serial));
  EXPECT_FALSE(races.log(load(0), next_serial));
  EXPECT_TRUE(races.log(load(0), next_serial));
  EXPECT_EQ(races.compare_log(*work), Relation::kSynchronized);
  EXPECT_THAT(conflicts, IsEmpty());
}

TEST_F(Host, ASuppressedAccessIsReportedOnceAndHidesNoOther) {
  suppressed_lines = {50};
  const Fake work = kernel(1, {writes(a, {0, 64})});
  races.log(load(0), next_serial);
  races.log(load(4), next_serial);
  EXPECT_EQ(races.compare_log(*work), Relation::kNone);
  EXPECT_EQ(races.compare(load(8), *work, false), Relation::kNone);
  EXPECT_EQ(races.compare(load(8, 51), *work, false), Relation::kRaced);
  EXPECT_THAT(lines(), ElementsAre(Pair(2, 50), Pair(2, 51)));
}

TEST(TransferBuffers, FindASourceThatChangedWhileItsTransferRan) {
  TransferBuffers buffers;
  std::vector<u32> lines;
  std::array<std::string, 4> bytes{"kept", "changed", "ended", "target"};
  for (u32 i = 0; i < bytes.size(); ++i)
    buffers.add_source(
        bytes[i], [i] { return i == 2; }, {}, [i] { return Location{.line = i}; });
  buffers.add_target(bytes[3], [] { return false; });
  bytes[1][0] = bytes[2][0] = bytes[3][0] = '?';
  buffers.check([&](const Conflict& race) {
    lines.push_back(race.first.operation.value().call_line().line);
  });
  EXPECT_THAT(lines, ElementsAre(1));
}

}  // namespace
}  // namespace gridlock::check
