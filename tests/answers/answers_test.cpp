// What reports say: names, advice, the story of a hang, and which fault comes first.
#include <gmock/gmock.h>

#include <algorithm>

#include "base/files.h"
#include "report/formats/json.h"
#include "support/gridlock.h"

namespace gridlock::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Strings = std::vector<std::string>;

Result run(const std::string& scenario, Strings options = {}) {
  options.insert(options.end(), {"tests/answers/faulty.cu", "--", scenario});
  return check(options);
}

struct Answer {
  std::string scenario;
  Strings labels;
  Strings says;
};

class Report : public testing::TestWithParam<Answer> {};

TEST_P(Report, SaysIt) {
  const Result result = run(GetParam().scenario);
  EXPECT_EQ(result.labels(), GetParam().labels) << result;
  for (const std::string& words : GetParam().says) EXPECT_THAT(result.err, HasSubstr(words));
}

const Strings kNoSync{"data-race no-sync"}, kNoBarrier{"data-race missing-barrier"},
    kNoProgress{"hang no-progress"};

INSTANTIATE_TEST_SUITE_P(
    All, Report,
    testing::Values(
        Answer{"member_of_parameter",
               kNoSync,
               {"race on nodes[20].data ", "called from tests/answers/faulty.cu:26\n",
                "called from tests/answers/faulty.cu:29\n"}},
        Answer{"pointer_in_structure", kNoSync, {"race on tree.nodes[3].box[1][2] "}},
        Answer{"single_structure", kNoSync, {"race on node->right "}},
        Answer{"member_of_variable", kNoSync, {"race on pool[5].right "}},
        Answer{"tile_of_template", kNoBarrier, {"race on tile[2][1] "}},
        Answer{"split_and_not_ascii", kNoBarrier, {"race on z\u00e4hler[1].base "}},
        Answer{"parameter_not_ascii",
               {"data-race missing-barrier", "out-of-bounds"},
               {"write of gr\u00f6\u00dfe[1] "}},
        Answer{"counter_cleared_by_one_block", kNoSync, {"fix: set the value before this launch"}},
        Answer{"ticket_cleared_without_barrier", kNoBarrier, {"fix: add __syncthreads()"}},
        Answer{"too_few_stages",
               {"data-race missing-async-wait"},
               {"fix: give the buffer another stage"}},
        Answer{"unsigned_index_below_zero",
               {"out-of-bounds"},
               {"wrapped at 32 bits", "it would be in[-1]."}},
        Answer{"signed_index_overflows",
               {"out-of-bounds"},
               {"wrapped at 32 bits", "it would be image[3221225472]."}},
        Answer{"lock_with_several_faults",
               {"data-race no-sync", "data-race no-sync"},
               {"lock.with_lock("}},
        Answer{"tree_pass_with_several_faults",
               {"data-race missing-barrier", "data-race missing-fences"},
               {"gridlock::climb("}},
        Answer{"lock_never_released",
               kNoProgress,
               {"lock[0] last taken by block", "fix: release the lock"}},
        Answer{
            "flag_lowered_too_soon",
            kNoProgress,
            {"flag[0] held 7, which", "flag[0] overwritten with 0 by block 0", "gridlock::signal"}},
        Answer{"mbarrier_lacks_bytes",
               kNoProgress,
               {"waiting on loaded with parity 0",
                "loaded is in phase 0, of parity 0, which still lacks 0 of 1 arrival and 16 bytes.",
                "fix: make the bytes"}},
        Answer{
            "race_behind_a_hang", {"hang not-resident", "data-race no-sync"}, {"launch_resident("}},
        Answer{"barrier_with_nothing_after_it",
               {"barrier-divergence"},
               {"warning: barrier that some threads skip"}},
        Answer{"barrier_after_a_return", {}, {"no errors in"}},
        Answer{"barrier_beside_another_race",
               {"barrier-divergence", "data-race no-sync"},
               {"warning: barrier"}}),
    [](const auto& each) { return each.param.scenario; });

TEST(Patch, SplitsAStatementInABranch) {
  const TemporaryFolder folder;
  const Result result =
      run("statement_in_branch_races_with_itself", {"--patch", folder.path() / "fix.diff"});
  EXPECT_THAT(result.err,
              HasSubstr("then __syncthreads() outside the branch, then write (verified"));
  EXPECT_THAT(result.err, HasSubstr("the patched program checks clean"));
}

TEST(LongLaunch, IsStillSearchedInItsOtherArraysAndReportsTheSameForAnyJobs) {
  const Result result = run("long_launch_that_races", {"--jobs", "1"});
  EXPECT_THAT(result.err, HasSubstr("not searched for other races in this array"));
  EXPECT_THAT(result.err, HasSubstr("data race on late[0]"));
  EXPECT_EQ(to_json_text(run("long_launch_that_races", {"--jobs", "3"}).report),
            to_json_text(result.report));
}

TEST(SkippedBarrier, IsNamedFirstOnEveryGpu) {
  const Result result =
      check({"--gpu", "all", "tests/cases/answers/barrier_in_branch_beside_a_race.cu"});
  ASSERT_THAT(result.labels(), ElementsAre("barrier-divergence", "hang barrier-deadlock"))
      << result;
  for (const report::GpuRun& row : result.report.gpus) EXPECT_EQ(row.findings.at(0), 0U) << row.gpu;
}

TEST(AllGpus, ListApartWhatOnlyBadLuckShows) {
  const Result result =
      check({"--gpu", "all", "tests/cases/answers/grid_barrier_with_three_faults.cu"});
  EXPECT_THAT(result.report.difference,
              HasSubstr("on fermi, volta, ampere and hopper a plain load read a stale line"));
  EXPECT_THAT(result.err, HasSubstr("Only an unlucky schedule shows these:\n  hang in smooth"));
  for (const report::GpuRun& row : result.report.gpus) {
    for (const size_t index : row.findings) {
      EXPECT_EQ(std::ranges::count(row.unlucky, index) != 0,
                result.report.findings[index].kind == report::Kind::kHang)
          << row.gpu;
    }
  }
}

TEST(KernelOption, MatchesTemplateArgumentsAsPeopleTypeThem) {
  const std::pair<std::string, std::string> choices[] = {
      {"fill<float, 128", "fill<float, 128u, void>"},
      {"fill<int,256,", "fill<int, 256u, void>"},
      {"fill<short, 64u", "fill<...>"}};
  for (const auto& [expression, kernel] : choices) {
    const Result result = run("three_instances", {"--kernel", expression});
    ASSERT_EQ(result.report.findings.size(), 1U) << result;
    EXPECT_EQ(result.report.findings[0].kernel, kernel);
  }
}

TEST(KernelOption, ListsTheKernelsIfNoneMatches) {
  const Result result = run("three_instances", {"--kernel", "empty"});
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_THAT(result.err,
              HasSubstr("launched fill<...>, fill<float, 128u, void> and fill<int, 256u, void>"));
}

TEST(KernelOption, GivesNoFindingAndNoCleanVerdictIfAnotherKernelHangs) {
  const Result result = run("fine_then_hung", {"--kernel", "set_pool"});
  EXPECT_THAT(result.labels(), IsEmpty()) << result;
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_THAT(result.err, HasSubstr("keep_lock, which --kernel leaves out, hung"));
  EXPECT_THAT(result.err, Not(HasSubstr("error:")));
}

}  // namespace
}  // namespace gridlock::test
