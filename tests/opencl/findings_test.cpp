// What gridlock says of each host in faulty_test.cpp.
#include <gmock/gmock.h>

#include "support/gridlock.h"

namespace gridlock::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

struct Fault {
  std::string host;
  std::string label;
  std::vector<std::string> words;  // in the report
};

void PrintTo(const Fault& fault, std::ostream* stream) { *stream << fault.host; }

Result check_host(const std::string& name) {
  return check({GRIDLOCK_C_HOST, "--gtest_filter=Faulty." + name});
}

class Findings : public testing::TestWithParam<Fault> {};

TEST_P(Findings, NameTheFaultInTheWordsOfOpenCl) {
  const Result result = check_host(GetParam().host);
  EXPECT_THAT(result.labels(), ElementsAre(GetParam().label)) << result;
  for (const std::string& words : GetParam().words) EXPECT_THAT(result.err, HasSubstr(words));
  for (const char* cuda :
       {"block ", "thread ", "__sync", "__threadfence", "shared memory", "cuda"}) {
    EXPECT_THAT(result.err, Not(HasSubstr(cuda)));
  }
}

const std::string kIncrement = "3 |   counts[get_global_id(0)] += 1;";

INSTANTIATE_TEST_SUITE_P(
    OpenCl, Findings,
    testing::Values(
        Fault{"WritesAReadOnlyBuffer", "out-of-bounds", {"read-only", kIncrement}},
        Fault{"WritesAReadOnlySubBuffer", "out-of-bounds", {"read-only"}},
        Fault{"UsesAMappedBuffer", "out-of-bounds", {"mapped", kIncrement}},
        Fault{"UsesAReleasedBuffer", "out-of-bounds", {kIncrement}},
        Fault{"RunsPastABuffer", "out-of-bounds", {"counts", "work-group 1, work-item 31"}},
        Fault{"ReadsANewBuffer", "uninitialized-read", {kIncrement}},
        Fault{"LeavesCommandsUnordered", "data-race stream-order", {"counts[0]", "host.h"}},
        Fault{"ReusesTheSourceOfAWrite", "data-race stream-order", {"CL_FALSE", "CL_TRUE"}},
        Fault{"FreesTheSourceOfAWrite", "data-race stream-order", {"freed", "munmap"}},
        Fault{"UsesASmallTargetTooSoon", "data-race stream-order", {"early = target["}},
        Fault{"UsesALargeTargetTooSoon", "data-race stream-order", {"early = target["}},
        Fault{"TakesAProfilingQueryForAWait", "data-race stream-order", {"counts[0]"}},
        Fault{"CopiesFromAMappedBuffer", "out-of-bounds", {"mapped for writing"}},
        Fault{"WritesToAMappedBuffer", "out-of-bounds", {"mapped for reading"}},
        Fault{"ReturnsBeforeABarrier", "barrier-divergence", {"error: ", "4 |   barrier("}},
        Fault{"NamesTheWrongMemoryAtABarrier",
              "data-race missing-barrier",
              {"tile[", "CLK_LOCAL_MEM_FENCE"}},
        Fault{"HalvesWithoutABarrier", "data-race missing-barrier", {"before line 6 (verified"}},
        Fault{"DoesNotWaitForACopy", "data-race missing-async-wait", {"wait_group_events"}},
        Fault{"ChangesTheSourceOfACopyInFlight", "data-race missing-async-wait", {"tile["}},
        Fault{"CopiesWithHalfOfTheGroup", "barrier-divergence", {"only some work-items"}},
        Fault{"RunsFromOneSubBufferIntoTheNext", "out-of-bounds", {"counts[32]"}},
        Fault{"ReadsAWriteOnlyBuffer", "out-of-bounds", {"write-only"}},
        Fault{"GoesOnAfterAFailedBuild", "api-error", {"no later build succeeded"}},
        Fault{"LocksAcrossGroupsWithMemFence", "data-race narrow-scope", {"memory_scope_device"}},
        Fault{"PublishesWithoutRelease", "data-race missing-release", {"data[0]"}},
        Fault{"ReadsOutsideAnImage", "out-of-bounds", {"image at x = 60", "3 |   out["}},
        Fault{"ReadsANewImage", "uninitialized-read", {"picture["}},
        Fault{"WritesOneTexelFromTwoGroups", "data-race no-sync", {"line["}},
        Fault{"IgnoresAFailedCall", "api-error", {"CL_INVALID_WORK_GROUP_SIZE"}}),
    [](const testing::TestParamInfo<Fault>& fault) { return fault.param.host; });

TEST(Refusals, NameTheCall) {
  const Result result = check_host("MakesAPipe");
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_THAT(result.err, HasSubstr("clCreatePipe is not supported"));
}

}  // namespace
}  // namespace gridlock::test
