// When the program's threads have settled, and whose wait goes on then, with made-up threads.
#include "device/host_threads.h"

#include <gtest/gtest.h>

#include "device/held_waits.h"

namespace gridlock::device {
namespace {

using namespace std::chrono_literals;
using enum host::ThreadState::Kind;

class Settling : public testing::Test {
 protected:
  bool has_settled() { return threads.have_settled({&thread, 1}); }

  HostThreads threads;
  host::ThreadState thread{.id = 7};
};

TEST_F(Settling, ASpinningThreadGetsHalfAsLongEachTime) {
  for (const auto budget : {HostThreads::kFirstBudget, HostThreads::kFirstBudget / 2}) {
    EXPECT_FALSE(has_settled());
    thread.cpu_time += budget;
    EXPECT_FALSE(has_settled());
    thread.cpu_time += 1ns;
    EXPECT_TRUE(has_settled());
    EXPECT_TRUE(has_settled());
    threads.on_call(thread.id);
  }
}

TEST_F(Settling, OnePauseIsWaitedOutButNotALoopOfThem) {
  threads.on_call(thread.id);
  thread = {.id = thread.id, .kind = kPausing, .pause = 1h, .sleeps = 3};
  EXPECT_FALSE(has_settled());
  EXPECT_FALSE(has_settled());
  ++thread.sleeps;
  EXPECT_TRUE(has_settled());
}

TEST_F(Settling, AThreadThatWaitsOrIsATimerHasSettled) {
  for (const auto kind : {kWaiting, kBlocked, kPausing}) {
    thread = {.id = thread.id, .kind = kind, .pause = 1h, .sleeps = 1};
    EXPECT_TRUE(has_settled());
  }
}

TEST(HeldWaits, GoOnByKindThenAgeThenSeed) {
  for (const int seed : {1, 2}) {
    HeldWaits held(seed);
    held.add(1, true);
    held.add(2, true);
    for (unsigned i = 0; i < HeldWaits::kMostOvertakings; ++i) {
      held.add(3, false);
      ASSERT_EQ(held.next(), 3);
      held.release(3);
    }
    held.add(3, false);
    EXPECT_EQ(held.next(), seed);
  }
}

}  // namespace
}  // namespace gridlock::device
