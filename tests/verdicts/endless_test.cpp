// An endless kernel ends the check, and loses no finding and no output.
#include <gmock/gmock.h>

#include "support/gridlock.h"

namespace gridlock::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

Result check_endless(const std::string& scenario, std::vector<std::string> options = {}) {
  options.insert(options.end(), {"tests/verdicts/endless.cu", "--", scenario});
  return check(options);
}

class Cycles : public testing::TestWithParam<const char*> {};

TEST_P(Cycles, AreProvedHangs) {
  const Result run = check_endless(GetParam());
  EXPECT_THAT(run.labels(), ElementsAre("hang no-progress")) << run;
  EXPECT_THAT(run.err, HasSubstr("error: hang"));
}

INSTANTIATE_TEST_SUITE_P(All, Cycles,
                         testing::Values("lookup_of_a_missing_key", "counter_that_wraps",
                                         "zero_stride_that_writes", "memory_that_oscillates"),
                         [](const auto& each) { return each.param; });

TEST(ATimeout, NamesTheKernelAndItsLineAndKeepsTheOutput) {
  const Result run = check_endless("unprovable_after_output", {"--timeout", "5"});
  EXPECT_EQ(run.exit_code, 2) << run;
  EXPECT_THAT(run.err, HasSubstr("only_search at tests/verdicts/endless.cu:"));
  EXPECT_THAT(run.err, HasSubstr(" 1 launch "));
  EXPECT_EQ(run.out, "from the host\nfrom a kernel\n");
}

TEST(ATimeout, KeepsARaceOfTheUnfinishedLaunch) {
  const Result run = check_endless("race_before_an_unprovable_loop", {"--timeout", "2"});
  EXPECT_EQ(run.exit_code, 1) << run;
  EXPECT_THAT(run.labels(), Contains(StartsWith("data-race")));
}

TEST(StopAtFirst, StopsInsideALaunchWithTheCause) {
  const Result run = check_endless("race_before_an_unprovable_loop", {"--stop-at-first"});
  EXPECT_EQ(run.exit_code, 1) << run;
  EXPECT_THAT(run.labels(), ElementsAre("data-race missing-barrier"));
}

TEST(Diagnosis, EndsThoughItsReplayDoesNot) {
  const Result run = check_endless("race_whose_replay_never_ends");
  EXPECT_EQ(run.exit_code, 1) << run;
  EXPECT_THAT(run.labels(), ElementsAre(StartsWith("data-race")));
}

}  // namespace
}  // namespace gridlock::test
