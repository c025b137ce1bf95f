// Each check on small programs: correct.cu must be clean, and each fault of faulty.cu found.
#include <gmock/gmock.h>

#include "base/files.h"
#include "machine/gpu.h"
#include "support/gridlock.h"

namespace gridlock::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Result check_fault(const std::string& scenario, std::vector<std::string> options = {}) {
  options.insert(options.end(), {"tests/checks/faulty.cu", "--", scenario});
  return check(options);
}

TEST(CorrectPrograms, AreCleanOnEverySchedule) {
  for (const char* const seed : {"1", "2", "3", "4"}) {
    const Result run = check({"--seed", seed, "tests/checks/correct.cu"});
    EXPECT_EQ(run.exit_code, 0) << run;
    EXPECT_THAT(run.labels(), IsEmpty()) << run;
    EXPECT_EQ(run.out, "ok\n");
  }
}

// gridlock leaves -G out of its own builds, so nvcc builds these.
std::string debug_build(const TemporaryFolder& folder, const std::string& source) {
  const std::string program = folder.path() / "program";
  const Result built = run_command({{GRIDLOCK_NVCC, "-G", "-std=c++17", "-arch=compute_90",
                                     "-cudart", "shared", source, "-o", program}});
  EXPECT_EQ(built.exit_code, 0) << built;
  return program;
}

TEST(DebugBuilds, OfCorrectProgramsAreClean) {
  const TemporaryFolder folder;
  const Result run = check({debug_build(folder, "tests/checks/correct.cu")});
  EXPECT_THAT(run.labels(), IsEmpty()) << run;
  EXPECT_EQ(run.out, "ok\n") << run;
}

TEST(DebugBuilds, ShowARaceOnItsLines) {
  const TemporaryFolder folder;
  const Result run = check({debug_build(folder, "examples/faulty/sum.cu")});
  EXPECT_THAT(run.labels(), ElementsAre("data-race missing-acquire")) << run;
  EXPECT_THAT(run.err, HasSubstr("total += partial[i]"));
}

TEST(Gpus, HangOnALockWithinAWarpOnlyInLockstep) {
  for (const machine::Gpu& gpu : machine::kGpus) {
    const Result run = check({"--gpu", std::string(gpu.name), "tests/checks/correct.cu", "--",
                              "lock_that_every_thread_takes"});
    using Labels = std::vector<std::string>;
    EXPECT_EQ(run.labels(), gpu.lockstep ? Labels{"hang lockstep-spin"} : Labels{}) << run;
  }
}

TEST(Gpus, TakeALockThatIsReleasedInsideItsLoopInLockstep) {
  const Result run =
      check({"--gpu", "fermi", "tests/checks/correct.cu", "--", "lock_released_inside_its_loop"});
  EXPECT_EQ(run.exit_code, 0) << run;
}

struct Expected {
  const char* scenario;
  const char* label;
  const char* text;
};

constexpr Expected kFaults[] = {
    {"null_pointer", "out-of-bounds", "read of the address 0x0"},
    {"host_pointer", "out-of-bounds", "may be null, or the host's"},
    {"before_the_start", "out-of-bounds", "element -1"},
    {"misaligned", "out-of-bounds", "misaligned read"},
    {"after_free", "out-of-bounds", "freed here"},
    {"from_one_shared_array_into_the_next", "out-of-bounds", "first[32]"},
    {"double_free", "out-of-bounds", "free already"},
    {"counter_never_cleared", "uninitialized-read", "updated atomically"},
    {"shared_bins_never_cleared", "uninitialized-read", "bins["},
    {"branch_on_a_copy_of_nothing", "uninitialized-read", "to decide a branch"},
    {"unwritten_index", "uninitialized-read", "in an address"},
    {"warp_split_over_two_barriers", "barrier-divergence", "error: warp split"},
    {"warps_at_two_barriers", "barrier-divergence", "warning: barrier met from different lines"},
    {"lanes_skip_a_barrier", "barrier-divergence", "error: warp split"},
    {"lanes_leave_a_loop_with_a_barrier", "barrier-divergence", "error: warp split"},
    {"outside_own_mask", "warp-mask", "Lane 16 is not in that mask"},
    {"spin_with_a_counter", "hang no-progress", "error: hang"},
    {"spin_that_stores_its_count", "hang no-progress", "error: suspected hang"},
    {"plain_spin_with_a_counter", "data-race no-sync", "data race"},
    {"spin_with_a_barrier", "hang no-progress", "error: hang"},
    {"lock_taken_twice", "hang no-progress", "which holds 1"},
    {"loop_with_a_step_of_zero", "hang no-progress", "error: hang"},
    {"lanes_write_different_values", "data-race missing-warp-sync", "let only one thread write"},
    {"lanes_increment_one_word", "data-race no-sync", "use an atomic"},
    {"neighbouring_blocks_overlap", "data-race no-sync", "written by block 1, thread 0, on SM 1"},
    {"tile_overwritten_while_read", "data-race missing-barrier", "verified"},
    {"atomics_before_the_clearing", "data-race missing-barrier", "verified"},
    {"bulk_store_without_a_proxy_fence", "data-race missing-async-wait",
     "add asm volatile(\"fence.proxy"},
    {"wait_with_no_barrier_after_it", "data-race missing-barrier", "verified"},
    {"peer_block_may_have_exited", "out-of-bounds", "has exited"},
    {"fence_for_the_block_only", "data-race narrow-scope", "verified"},
    {"barrier_in_a_shrinking_branch", "barrier-divergence", "; skipped by block 0, thread"},
    {"maximum_without_an_atomic", "data-race no-sync", "such as atomicMax"},
    {"one_thread_changes_the_loop_condition", "data-race missing-barrier", "also led to"},
    {"lock_released_by_a_plain_store", "data-race no-sync", "as with atomicExch (verified"},
    {"lock_within_a_block_without_fences", "data-race missing-fences", "__threadfence_block()"},
    {"every_thread_fences_before_its_write", "data-race missing-release", "verified"},
    {"argument_of_a_template", "out-of-bounds", "read of weights[8]"},
    {"argument_of_unknown_type", "out-of-bounds", "write of bodies[8].charge"},
    {"trap", "api-error", "error: trap in trap_on_zero"},
};

class Faults : public testing::TestWithParam<Expected> {};

TEST_P(Faults, GiveOneFinding) {
  const Result run = check_fault(GetParam().scenario);
  EXPECT_THAT(run.labels(), ElementsAre(GetParam().label)) << run;
  EXPECT_THAT(run.err, HasSubstr(GetParam().text));
}

INSTANTIATE_TEST_SUITE_P(All, Faults, testing::ValuesIn(kFaults),
                         [](const auto& each) { return each.param.scenario; });

// The lines of source that a verified fix puts each statement beside.
std::vector<std::string> edits_for(const std::string& scenario) {
  const Result run = check_fault(scenario);
  std::vector<std::string> edits;
  for (const report::Finding& finding : run.report.findings) {
    for (const report::Edit& edit : finding.fix.value().edits) {
      const std::string line = run.report.sources.line(edit.file, edit.line).value();
      edits.push_back(edit.text + " at " + line.substr(line.find_first_not_of(' ')));
    }
  }
  return edits;
}

TEST(Fixes, PutNoBarrierWhereOnlyOneThreadGoes) {
  EXPECT_THAT(edits_for("one_thread_reads_what_another_overwrites"),
              ElementsAre("__syncthreads(); at values[threadIdx.x] = 1;"));
}

TEST(Fixes, CombineBarriersAndFences) {
  EXPECT_THAT(edits_for("lock_without_barriers_or_fences"),
              testing::UnorderedElementsAre(
                  "__threadfence(); at while (atomicCAS(lock, 0, 1) != 0) {",
                  "__syncthreads(); at ++counts[threadIdx.x];",
                  "__syncthreads(); at if (threadIdx.x == 0) atomicExch(lock, 0);",
                  "__threadfence(); at if (threadIdx.x == 0) atomicExch(lock, 0);"));
}

TEST(Jobs, LeaveTheReportAsItIs) {
  const Result alone = check_fault("neighbouring_blocks_overlap", {"--jobs", "1"});
  ASSERT_THAT(alone.labels(), ElementsAre("data-race no-sync")) << alone;
  EXPECT_EQ(check_fault("neighbouring_blocks_overlap", {"--jobs", "5"}).err, alone.err);
}

TEST(Schedules, ReachARareRaceAndTellItsSeed) {
  ASSERT_THAT(check_fault("race_on_a_rare_schedule", {"--schedules", "1"}).labels(), IsEmpty());
  const Result explored = check_fault("race_on_a_rare_schedule", {"--schedules", "20"});
  ASSERT_THAT(explored.labels(), ElementsAre(HasSubstr("data-race"))) << explored;
  const std::string seed = std::to_string(explored.report.findings[0].seed.value_or(1));
  EXPECT_EQ(check_fault("race_on_a_rare_schedule", {"--seed", seed}).labels(), explored.labels());
}

TEST(Timelines, ShowBothThreadsAndTheMissingStep) {
  const Result run = check_fault("tile_overwritten_while_read");
  ASSERT_EQ(run.report.findings.size(), 1U) << run;
  std::vector<std::string> steps;
  for (const report::Timeline& timeline : run.report.findings[0].timelines) {
    for (const report::Timeline::Step& step : timeline.steps) {
      if (step.involved || step.missing) steps.push_back((step.missing ? "no " : "") + step.action);
    }
  }
  EXPECT_THAT(steps, testing::AnyOf(ElementsAre("read", "no barrier", "write"),
                                    ElementsAre("write", "no barrier", "read")));
}

TEST(Timelines, PutEachMissingStepWithTheThreadThatLacksIt) {
  const Result run = check_fault("lock_without_barriers_or_fences");
  ASSERT_EQ(run.report.findings.size(), 1U) << run;
  std::vector<std::vector<std::string>> missing;
  for (const report::Timeline& timeline : run.report.findings[0].timelines) {
    missing.emplace_back();
    for (const report::Timeline::Step& step : timeline.steps) {
      if (step.missing) missing.back().push_back(step.action);
    }
  }
  const auto both = testing::UnorderedElementsAre("barrier", "fence");
  EXPECT_THAT(missing, ElementsAre(both, both));
}

TEST(Output, ComesBeforeAFailedAssertion) {
  const Result run = check_fault("failed_assertion");
  EXPECT_EQ(run.exit_code, 1);
  EXPECT_THAT(run.out, HasSubstr("value    -3 is 2.50 10000000000 !\n"));
  EXPECT_THAT(run.err, HasSubstr("Assertion `value > 0` failed."));
}

TEST(Limits, EndlessRecursionOverflowsTheStack) {
  const Result run = check_fault("endless_recursion");
  EXPECT_EQ(run.exit_code, 1);
  EXPECT_THAT(run.err, HasSubstr("error: stack overflow"));
}

}  // namespace
}  // namespace gridlock::test
