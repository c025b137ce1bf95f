// The options and exit codes of `gridlock check`.
#include "cli/steps.h"

namespace gridlock::test {
namespace {

TEST(Check, ACleanProgramKeepsItsOutput) {
  const Result result = check_steps({"fill", "print"});
  expect_exit(result, 0, "gridlock: no errors in 1 launch on hopper, seed 1\n");
  EXPECT_EQ(result.out, "printed\n");
}

TEST(Check, ARaceIsOneFindingHoweverOftenItComes) {
  const Result once = check_steps({"collide"});
  const Result thrice = check_steps({"collide", "collide", "collide"});
  expect_exit(thrice, 1, "   11 | __global__ void collide(int* out)");
  ASSERT_THAT(thrice.labels(), ElementsAre("data-race no-sync"));
  EXPECT_EQ(thrice.report.findings[0].locations.at(0).file, kSteps);
  EXPECT_EQ(thrice.report.findings[0].count, 3 * once.report.findings.at(0).count);
}

TEST(Check, ReportsAreTheSameByteForByte) {
  const TemporaryFolder folder;
  const auto reports = [&](const std::string& jobs) {
    const fs::path json = folder.path() / "r.json";
    const Result result = run_gridlock({"check", "--seed=4", "--jobs", jobs, "--json", json,
                                        "tests/cases/core/tree_sum_missing_acquire.cu"});
    EXPECT_EQ(result.exit_code, 1);
    return result.err + read_file(json);
  };
  EXPECT_EQ(reports("1"), reports("3"));
}

TEST(Check, MoreSchedulesFindMoreAndGiveTheSeed) {
  ASSERT_EQ(check_steps({"lottery"}, {"--schedules", "1"}).exit_code, 0);
  EXPECT_EQ(check_steps({"lottery"}).exit_code, 1);
  const Result explored = check_steps({"lottery"}, {"--schedules", "20"});
  ASSERT_THAT(explored.labels(), ElementsAre("out-of-bounds"));
  const std::string seed = std::to_string(explored.report.findings[0].seed.value_or(1));
  EXPECT_THAT(explored.err, HasSubstr("use --seed " + seed));
  EXPECT_THAT(check_steps({"lottery"}, {"--seed", seed}).labels(), ElementsAre("out-of-bounds"));
}

TEST(Check, AFailingProgramIsExitThree) {
  const Result result = check_steps({"fill", "exit"});
  expect_exit(result, 3, "the program exited with 5");
  EXPECT_EQ(result.report.exit_code, 5);
}

TEST(Check, WhatWasNotCheckedIsNeverClean) {
  expect_exit(check_steps({"print"}), 2, "no kernel ran under gridlock");
  expect_exit(check({"true"}), 2, "no kernel ran under gridlock");
  expect_exit(check_steps({"fill", "vanish"}), 2, "work still queued was not checked");
  expect_exit(check_steps({"fill"}, {"--kernel", "fil1"}), 2, "no kernel that ran matches");
  const Result unsupported = check_steps({"fill", "count_on"});
  expect_exit(unsupported, 2, "sured.b");
  EXPECT_THAT(unsupported.err, HasSubstr("steps.cu:18"));
}

TEST(Check, WarningsFailOnlyWhenAsked) {
  expect_exit(check_steps({"oversize", "fill"}), 0, "warning: ");
  expect_exit(check_steps({"oversize", "fill"}, {"--warnings-as-errors"}), 1, "error: ");
}

TEST(Check, ALaunchPastTheLimitIsRefusedByName) {
  expect_exit(check_steps({"vast"}), 2, "the limit of 1073741824 blocks");
}

TEST(Check, AnAllocationThatIsTooLargeFailsAsInCuda) {
  EXPECT_EQ(check_steps({"fill", "huge"}).out, "cudaErrorMemoryAllocation\n");
}

TEST(Check, LaunchesCanBeLeftUnchecked) {
  expect_exit(check_steps({"collide", "fill"}, {"--kernel", "^f"}), 0, "1 launch ran unchecked");
  const Result repeats = check_steps({"fill", "fill", "fill", "collide"}, {"--repeats", "1"});
  expect_exit(repeats, 1, "2 launches ran unchecked");
  EXPECT_EQ(repeats.report.unchecked_launches, 2);
}

TEST(Check, CanEndTheProgramEarly) {
  const Result limited = check_steps({"print", "fill", "fill", "collide"}, {"--max-launches", "2"});
  expect_exit(limited, 0, "in 2 launches on hopper, seed 1; --max-launches ended the program");
  EXPECT_EQ(limited.out, "printed\n");

  const Result first = check_steps({"excused", "print", "collide", "print"}, {"--stop-at-first"});
  expect_exit(first, 1, "--stop-at-first ended the program");
  EXPECT_EQ(first.out, "printed\n");
}

TEST(Check, SuppressionsMayComeFromAPipe) {
  const Result result = run_command({{"bash", "-c", R"("$0" check --stop-at-first --suppressions \
      <(printf 'gridlock-suppressions 1\nkernel=collide') "$1" -- collide)",
                                      gridlock_path(), kSteps}});
  expect_exit(result, 0, "1 suppressed");
}

TEST(Check, SuppressionsAreListedUsedOrNot) {
  const TemporaryFolder folder;
  const fs::path file = folder.path() / "my rules";
  write_file(file, "gridlock-suppressions 1\nkernel=collide file=steps.cu # known\nkind=hang\n");
  const Result result = check_steps({"collide", "excused"}, {"--suppressions", file});
  expect_exit(result, 0, "steps.cu:14: any block's number will do]");
  EXPECT_EQ(result.report.suppressed.size(), 2);
  EXPECT_THAT(result.report.unused_suppressions, ElementsAre(file.string() + ":3"));
  EXPECT_THAT(check_steps({"fill"}).report.unused_suppressions,
              ElementsAre(kSteps + std::string(":14")));
}

TEST(Check, AllGpusAreComparedAndTheDifferenceIsNamed) {
  const std::pair<std::string, const char*> cases[] = {
      {"core/grid_barrier_without_fences.cu", "A cached load makes the difference"},
      {"core/barrier_for_two_warps_only.cu", "Exited warps make the difference: on tesla"},
      {"core/bit_lock_within_a_warp.cu", "Lockstep makes the difference"},
      {"forum/clean_same_value_flag.cu", "behaves the same on all"}};
  for (const auto& [file, sentence] : cases) {
    const Result result = check({"--gpu", "all", "tests/cases/" + file});
    EXPECT_EQ(result.report.gpus.size(), 8);
    EXPECT_THAT(result.err, HasSubstr(sentence));
  }
}

TEST(Check, EachOfAllGpusGetsTheSameInput) {
  const Result result = run_command(
      {{"sh", "-c", "echo x | \"$0\" check --gpu all $1 -- fill echo", gridlock_path(), kSteps}});
  expect_exit(result, 0, "hopper   none         0  same: x\n");
  EXPECT_EQ(result.out, "x");
}

TEST(Check, BadUsageIsNamed) {
  const std::pair<Words, const char*> uses[] = {
      {{}, "nothing to check"},
      {{"missing.cu"}, "cannot read missing.cu: No such file"},
      {{"./missing"}, "cannot run ./missing: No such file"},
      {{"bench/gpu/stress/opencl.cl"}, "give the program that uses it"},
      {{"--gpu", "voodoo", kSteps}, "unknown GPU 'voodoo'; choose tesla"},
      {{"--frobnicate", "true"}, "unknown option --frobnicate"},
      {{"--frobnicate", kSteps}, "frobnicate"},
      {{"--seed", "-1", kSteps}, "'-1' is not a whole number"},
      {{"--jobs", "0", kSteps}, "'0' is not a whole number from 1"},
      {{"--timeout", "soon", kSteps}, "'soon' is not a number of seconds"},
      {{kSteps, "--seed"}, "--seed"},
      {{kSteps, "-I"}, "-I needs a value"},
      {{kSteps, "fill"}, "arguments go after --"},
      {{"--kernel", "(", kSteps}, "not a regular expression"},
      {{"--suppressions", "missing", kSteps}, "missing: No such file"},
      {{"--suppressions", "LICENSE", kSteps}, "must start with 'gridlock-suppressions 1'"},
      {{"--sarif", "/no/such/folder/r", kSteps}, "cannot write /no/such/folder/r"},
      {{"--html", "tests", kSteps}, "cannot write tests: Is a directory"},
      {{"--html", "other.cu", kSteps}, "will not be overwritten"},
      {{"--patch", "/dev/null", "true"}, "needs its sources"}};
  for (const auto& [arguments, said] : uses) expect_exit(check(arguments), 2, said);
  expect_exit(check({"run"}, ".ci"), 2, "run is not in PATH; write ./run");
}

}  // namespace
}  // namespace gridlock::test
