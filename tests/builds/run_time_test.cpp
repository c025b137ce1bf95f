// Kernels that are compiled and linked while the program runs.
#include "cli/steps.h"

namespace gridlock::test {
namespace {

class RunTimeLinks : public testing::TestWithParam<const char*> {
 protected:
  static Result run(const Words& arguments) {
    return check(Words{"tests/builds/run_time.cu", "-lcuda", "-lnvrtc", "-lnvJitLink", "--"} +
                 arguments);
  }
};

TEST_P(RunTimeLinks, GiveCodeThatRuns) {
  const Result result = run({GetParam()});
  expect_exit(result, 0, "no errors in 1 launch");
  EXPECT_EQ(result.out, "2 2\n");
}

TEST_P(RunTimeLinks, QuoteTheStringThatRaces) {
  const Result result = run({GetParam(), "faulty"});
  expect_exit(result, 1, "data race");
  EXPECT_THAT(result.err, HasSubstr("2 | __device__ void put(int* out) { out[SLOT] ="));
}

INSTANTIATE_TEST_SUITE_P(All, RunTimeLinks, testing::Values("driver", "nvjitlink", "lto"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace gridlock::test
