#include "check/streams/stream_races.h"

#include <cstring>

#include "streams/operations.h"

namespace gridlock::check {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

class Streams : public Operations {
 protected:
  // Each operation writes a value of its own, unless one is given.
  Fake run(const Fake& operation, std::optional<int> value = {}) {
    for (const memory::Touch& touch : operation->touches) {
      const auto [begin, end] = touch.ranges[0];
      if (touch.writes)
        std::memset(touch.allocation->data + begin, value.value_or(++value_), end - begin);
    }
    const std::shared_ptr<OrderedOperation> ordered = operation;
    races.check({&ordered, 1});
    return operation;
  }

  void read_uninitialized(const Fake& reader, const memory::Allocation& what, s64 offset) {
    races.defer_uninitialized_read(reader->serial, machine::Subject::in(what, offset, 4),
                                   [this, offset](bool stands) {
                                     if (stands) offsets_.push_back(offset);
                                   });
  }
  std::vector<s64> uninitialized_reads() {
    races.flush();
    return offsets_;
  }

  StreamRaces races{space, *this};

 private:
  int value_ = 0;
  std::vector<s64> offsets_;
};

TEST_F(Streams, RaceOnTheFirstByteThatOneWritesAndBothTouch) {
  run(kernel(1, {writes(a, {8, 32}), reads(b, {0, 64})}));
  run(kernel(2, {reads(a, {0, 8}), reads(b, {0, 64})}));
  EXPECT_THAT(conflicts, IsEmpty());
  run(kernel(3, {reads(a, {20, 64}, 7)}));
  ASSERT_THAT(lines(), ElementsAre(Pair(2, 7)));
  EXPECT_EQ(conflicts[0].subject.allocation, &a);
  EXPECT_EQ(conflicts[0].subject.offset, 20);
}

TEST_F(Streams, AreOrderedByAStreamAnEventOrTheHostsWait) {
  run(kernel(1, {writes(a, {0, 8})}));
  const Fake second = run(kernel(1, {writes(a, {0, 16})}));
  const Fake third = kernel(2, {reads(a, {8, 16})});
  third->waits_for.raise(1, second->serial);
  run(third);
  second->awaited_at = third->awaited_at = next_serial;
  run(kernel(3, {writes(a, {8, 16})}));
  EXPECT_THAT(conflicts, IsEmpty());
}

TEST_F(Streams, MayShareAtomicsAndWriteTheSameValue) {
  run(kernel(1, {strongly(writes(a, {0, 4})), writes(b, {0, 8})}), 7);
  run(kernel(2, {strongly(writes(a, {0, 4})), writes(b, {4, 12})}), 7);
  EXPECT_THAT(conflicts, IsEmpty());
  run(kernel(3, {writes(b, {0, 4}, 9)}), 8);
  EXPECT_THAT(lines(), ElementsAre(Pair(2, 9)));
}

TEST_F(Streams, AFreeRacesWithAnUnorderedUse) {
  run(kernel(1, {writes(a, {0, 64})}), 7);
  const Fake release = kernel(2, {writes(a, {0, 64})});
  release->kind = StreamOperation::Kind::kFree;
  run(release, 7);
  ASSERT_EQ(conflicts.size(), 1);
  EXPECT_EQ(conflicts[0].second.action, Conflict::Access::Action::kFree);
}

TEST_F(Streams, AnEarlyLaunchRacesOnlyBeforeItsWait) {
  const Fake first = run(kernel(1, {writes(a, {0, 64}), writes(b, {0, 64})}));
  const Fake second = kernel(1, {reads(a, {0, 4}, 5), reads(b, {0, 4}, 6)});
  second->overlapped_serial = first->serial;
  second->touches[1].early = true;
  EXPECT_TRUE(races.concerns(*second));
  run(second);
  EXPECT_THAT(lines(), ElementsAre(Pair(2, 6)));
}

TEST_F(Streams, AFlagOrdersOnlyWhatWasReleasedBeforeWhatHasAcquired) {
  const Fake writer = kernel(1, {writes(a, {0, 32}), strongly(writes(b, {0, 4}))});
  synchronize(*writer, 0, b.address, 16);
  run(writer);
  const auto read = [&](u64 stream, u64 end, u64 acquired_end) {
    const Fake reader = kernel(stream, {reads(a, {0, end}), strongly(reads(b, {0, 4}))});
    synchronize(*reader, 0, b.address, acquired_end);
    run(reader);
  };
  read(2, 16, 16);
  EXPECT_THAT(conflicts, IsEmpty());
  read(3, 32, 32);
  read(4, 16, 8);
  ASSERT_EQ(conflicts.size(), 2);
  EXPECT_EQ(conflicts[0].subject.offset, 16);
  EXPECT_EQ(conflicts[1].subject.offset, 8);
}

TEST_F(Streams, ARelaxedFlagOrdersOnlyTheLaunchesAroundItsKernels) {
  run(kernel(1, {writes(c, {0, 8}, 3)}));
  run(kernel(1, {writes(a, {0, 8}, 4), strongly(writes(b, {0, 4}))}));
  run(kernel(2, {reads(c, {0, 4}, 5), strongly(reads(b, {0, 4}))}));
  run(kernel(2, {reads(a, {0, 8}, 6), reads(c, {0, 8}, 7), writes(b, {0, 4}, 8)}));
  EXPECT_THAT(lines(), ElementsAre(Pair(3, 5), Pair(4, 6)));
}

TEST_F(Streams, GiveOneRaceForAnAllocationWithTheLatestOperation) {
  run(kernel(1, {writes(a, {0, 8}, 3)}));
  run(kernel(1, {writes(a, {0, 16}, 4)}));
  run(kernel(2, {reads(a, {0, 16}, 5), reads(a, {0, 4}, 6)}));
  EXPECT_THAT(lines(), ElementsAre(Pair(4, 5)));
}

TEST_F(Streams, ASuppressedPairHidesNoOtherPair) {
  suppressed_lines = {5, 6};
  run(kernel(1, {writes(a, {0, 16})}));
  run(kernel(2, {reads(a, {0, 4}, 5), reads(a, {4, 8}, 6), reads(a, {8, 12}, 7)}));
  EXPECT_THAT(lines(), ElementsAre(Pair(2, 5), Pair(2, 7)));
}

TEST_F(Streams, ARaceStandsOnlyForTheUninitializedBytesThatItWrites) {
  const Fake reader = run(kernel(1, {reads(a, {0, 64}), reads(b, {0, 64})}));
  read_uninitialized(reader, a, 4);
  read_uninitialized(reader, a, 40);
  read_uninitialized(reader, b, 8);
  run(kernel(2, {writes(a, {0, 32})}));
  EXPECT_EQ(conflicts.size(), 1);
  EXPECT_THAT(uninitialized_reads(), ElementsAre(40, 8));
}

TEST_F(Streams, ARaceStandsForReadsOfItsCopies) {
  run(kernel(1, {reads(a, {0, 32}), writes(b, {0, 32})}));
  run(kernel(1, {reads(b, {0, 32}), writes(c, {0, 32})}));
  const Fake user = run(kernel(1, {reads(c, {0, 64})}));
  read_uninitialized(user, c, 4);
  read_uninitialized(user, c, 40);
  run(kernel(2, {writes(a, {0, 32})}));
  EXPECT_THAT(uninitialized_reads(), ElementsAre(40));
  EXPECT_TRUE(b.defined.all(0, 32));
}

TEST_F(Streams, ASuppressedRaceStandsForNoUninitializedRead) {
  suppressed_lines = {2};
  read_uninitialized(run(kernel(1, {reads(a, {0, 32}), writes(b, {0, 32}, 3)})), a, 4);
  run(kernel(2, {writes(a, {0, 32})}));
  EXPECT_THAT(uninitialized_reads(), ElementsAre(4));
  EXPECT_FALSE(b.defined.all(0, 32));
}

TEST_F(Streams, ForgetWhatWasRepeatedOrAwaited) {
  const Fake first = run(kernel(1, {writes(a, {0, 8})}));
  const Fake again = run(kernel(1, {writes(a, {0, 8})}));
  EXPECT_THAT(first->touches, IsEmpty());
  races.prune(next_serial);
  EXPECT_EQ(again->touches.size(), 1);
  again->awaited_at = next_serial;
  races.prune(next_serial);
  EXPECT_THAT(again->touches, IsEmpty());
}

}  // namespace
}  // namespace gridlock::check
