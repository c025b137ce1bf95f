// The instructions as nvcc and its libraries put them together.
#include <gmock/gmock.h>

#include "support/gridlock.h"

namespace gridlock::test {
namespace {

using testing::ElementsAre;

Result check_tensor_cores(const char* fault) {
  return check({"tests/conformance/programs/tensor_cores.cu", "--", fault});
}

TEST(MathLibrary, IsAsAccurateAsOnAGpu) {
  const Result run = check({"tests/conformance/programs/math.cu"});
  EXPECT_EQ(run.out, "ok\n");
  EXPECT_EQ(run.exit_code, 0) << run;
}

TEST(TensorCores, MayMultiplyPaddingThatIsNeverStored) {
  const Result run = check_tensor_cores("0");
  EXPECT_EQ(run.out, "ok\n");
  EXPECT_EQ(run.exit_code, 0) << run;
}

TEST(TensorCores, LoadsRaceWithAnotherWarpsStores) {
  EXPECT_THAT(check_tensor_cores("1").labels(), testing::Contains("data-race missing-barrier"));
}

TEST(TensorCores, StoringAProductOfPaddingUsesIt) {
  EXPECT_THAT(check_tensor_cores("2").labels(), ElementsAre("uninitialized-read"));
}

}  // namespace
}  // namespace gridlock::test
