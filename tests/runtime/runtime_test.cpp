// Whole programs under `gridlock check`.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "base/files.h"
#include "support/gridlock.h"

namespace gridlock::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using Strings = std::vector<std::string>;

const char* const kOrder = "tests/runtime/order.cu";
const char* const kSignals = "tests/runtime/signals.cu";
const char* const kCalls = "tests/runtime/calls.cu";
const char* const kDriver = "tests/runtime/driver.cu";

// For each line of the source that has the marker, its number and the words after that.
std::vector<std::pair<unsigned, Strings>> marked(const fs::path& source,
                                                 const std::string& marker) {
  std::vector<std::pair<unsigned, Strings>> lines;
  std::ifstream file(source);
  unsigned number = 1;
  for (std::string line; std::getline(file, line); ++number) {
    const std::size_t at = line.find(marker);
    if (at == std::string::npos) continue;
    std::istringstream rest(line.substr(at + marker.size()));
    lines.emplace_back(number, Strings(std::istream_iterator<std::string>(rest), {}));
  }
  return lines;
}

std::vector<unsigned> lines_marked(const fs::path& source, const std::string& scenario) {
  std::vector<unsigned> lines;
  for (const auto& [number, names] : marked(source, "// <- ")) {
    if (std::count(names.begin(), names.end(), scenario) != 0) lines.push_back(number);
  }
  EXPECT_THAT(lines, Not(IsEmpty()));
  return lines;
}

void expect_one(const Result& run, const std::string& label, const std::vector<unsigned>& lines) {
  ASSERT_THAT(run.labels(), ElementsAre(label)) << run;
  std::set<unsigned> named;
  for (const Location& location : run.report.findings[0].locations) named.insert(location.line);
  EXPECT_THAT(named, IsSupersetOf(lines)) << run;
}

void expect_clean(const Result& run) {
  EXPECT_EQ(run.exit_code, 0) << run;
  EXPECT_THAT(run.labels(), IsEmpty()) << run;
}

// NAME.h100 holds what NAME.cu printed on an H100; docs/runtime.md says how to record it.
class RecordedProgram : public testing::TestWithParam<fs::path> {};

TEST_P(RecordedProgram, IsCleanAndPrintsAsOnTheH100) {
  fs::path source = GetParam();
  Strings arguments{"--suppressions", "tests/support/provoked.supp", source.string()};
  for (const auto& [number, flags] : marked(source, "// flags: ")) {
    arguments.insert(arguments.end(), flags.begin(), flags.end());
  }
  const Result run = check(arguments);
  expect_clean(run);
  EXPECT_EQ(run.out, read_file(source.replace_extension(".h100")));
}

class StaticBuild : public RecordedProgram {};

TEST_P(StaticBuild, IsCleanAndPrintsAsOnTheH100) {
  const TemporaryFolder folder;
  const std::string program = folder.path() / "program";
  fs::path source = GetParam();
  Strings build{"build", GRIDLOCK_NVCC, "-arch=compute_90", source.string(), "-o", program};
  for (const auto& [number, flags] : marked(source, "// flags: ")) {
    if (flags[0].starts_with("-gencode")) std::erase(build, "-arch=compute_90");
    build.insert(build.end(), flags.begin(), flags.end());
  }
  ASSERT_EQ(run_gridlock(build).exit_code, 0);
  const Result run = check({"--suppressions", "tests/support/provoked.supp", program});
  expect_clean(run);
  EXPECT_EQ(run.out, read_file(source.replace_extension(".h100")));
}

std::string stem_of(const testing::TestParamInfo<fs::path>& info) { return info.param.stem(); }

INSTANTIATE_TEST_SUITE_P(Calls, RecordedProgram,
                         testing::ValuesIn(files_in("tests/runtime/api", ".cu")), stem_of);
INSTANTIATE_TEST_SUITE_P(Calls, StaticBuild,
                         testing::ValuesIn(files_in("tests/runtime/api", ".cu")), stem_of);
INSTANTIATE_TEST_SUITE_P(Libraries, RecordedProgram,
                         testing::ValuesIn(files_in("tests/runtime/libraries", ".cu")), stem_of);

// docs/supported.md states these errors. The texels lie between -1 and 1.
TEST(Recorded, TexturesAreFilteredAsOnTheH100) {
  const std::map<std::string, double> errors{
      {"point", 0},       {"point-wrap", 0},  {"point-mirror", 0}, {"gather", 0},
      {"cube-point", 0},  {"u8", 0},          {"s8", 0x1.1p-15},   {"u16", 0x1.1p-16},
      {"s16", 0x1.1p-15}, {"f16", 0x1.1p-11}, {"srgb", 0x1p-8},    {"gradients", 0.01}};
  const Result run = check({"tests/runtime/filtering.cu", "--extended-lambda"});
  expect_clean(run);
  std::istringstream ours(run.out), recorded(read_file("tests/runtime/filtering.h100"));
  double error = 0;
  std::string row;
  for (std::string own, theirs; recorded >> theirs;) {
    ASSERT_TRUE(ours >> own);
    if (std::isalpha(theirs[0]) == 0) {
      EXPECT_NEAR(std::stof(own), std::stof(theirs), error) << row;
      continue;
    }
    ASSERT_EQ(row = own, theirs);
    error = errors.contains(row) ? errors.at(row) : 0x1p-24;
  }
  EXPECT_EQ(row, "gradients");
}

TEST(Recorded, AFaultIsStickyAndWarnsOfNothingElse) {
  std::string printed;
  for (const char* fault : {"null", "misaligned", "assert", "trap"}) {
    const Result run = check({"tests/runtime/faults.cu", "--", fault});
    EXPECT_EQ(run.report.findings.size(), 1U) << run;
    printed += run.out;
  }
  EXPECT_EQ(printed, read_file("tests/runtime/faults.h100"));
}

std::string name_of(const testing::TestParamInfo<const char*>& info) { return info.param; }

class Race : public testing::TestWithParam<const char*> {};

TEST_P(Race, IsFoundOnItsLinesAndGoneWhenFixed) {
  expect_one(check({kOrder, "--", GetParam()}), "data-race stream-order",
             lines_marked(kOrder, GetParam()));
  expect_clean(check({kOrder, "--", GetParam(), "fixed"}));
}

INSTANTIATE_TEST_SUITE_P(Streams, Race,
                         testing::Values("two_streams", "consumer_first", "wait_too_late",
                                         "wait_for_other_stream", "default_stream", "pageable_copy",
                                         "interleaved_bytes", "same_value", "atomics", "early_free",
                                         "graph_branches", "early_launch", "side_by_side",
                                         "flag_without_fence", "many_launches_share_a_lock"),
                         name_of);
INSTANTIATE_TEST_SUITE_P(Host, Race,
                         testing::Values("managed_read", "managed_counter", "managed_neighbours",
                                         "pinned_refill", "registered_read", "system_call"),
                         name_of);

INSTANTIATE_TEST_SUITE_P(Calls, Race,
                         testing::Values("event_wait", "dropped_query", "ignored_query",
                                         "elapsed_time", "free_waits", "pool_free", "blocking_copy",
                                         "async_pageable_copy", "device_memset", "peer_copy"),
                         name_of);

Result check_signals(const Strings& scenario) {
  Strings arguments{"--timeout", "120", kSignals, "-Xcompiler", "-fopenmp", "--"};
  arguments.insert(arguments.end(), scenario.begin(), scenario.end());
  return check(arguments);
}

void expect_both_verdicts(const std::string& scenario, const std::string& mark) {
  expect_one(check_signals({scenario}), "data-race stream-order", lines_marked(kSignals, mark));
  expect_clean(check_signals({scenario, "fixed"}));
}

class Signal : public testing::TestWithParam<const char*> {};

TEST_P(Signal, OrdersOnlyWhatItCovers) { expect_both_verdicts(GetParam(), GetParam()); }

INSTANTIATE_TEST_SUITE_P(Kernels, Signal,
                         testing::Values("no_release", "no_acquire", "wrong_tile",
                                         "write_after_flag", "fence_then_barrier", "three_streams",
                                         "relay_in_any_order", "write_after_relayed_flag",
                                         "write_after_meeting", "count_after_waiting",
                                         "count_after_flag", "flag_between_launches",
                                         "wait_through_mbarrier", "early_trigger"),
                         name_of);
INSTANTIATE_TEST_SUITE_P(Host, Signal,
                         testing::Values("narrow_release", "flag_covers_only_earlier",
                                         "one_lane_fences", "host_sets_flag_early", "plain_count",
                                         "narrow_atomics", "function_reads", "progress_counter",
                                         "started_flag", "logging_function", "counting_function",
                                         "gate_function", "signalling_function", "pointer_table",
                                         "registered_on_stack", "reused_without_release",
                                         "reused_without_acquire", "reused_late_answer",
                                         "reused_late_question"),
                         name_of);

TEST(Signals, OfSeveralThreadsOnOnePageAreAllSeen) {
  for (int run = 0; run < 5; ++run) expect_clean(check_signals({"threads_ask_at_once"}));
}

TEST(Signals, ReachKernelsThatWereLaunchedLongBefore) {
  expect_clean(check_signals({"relay_started_last"}));
}

class Threads : public testing::TestWithParam<const char*> {};

TEST_P(Threads, AreOrderedOnlyByTheProgram) { expect_both_verdicts(GetParam(), "threads"); }

INSTANTIATE_TEST_SUITE_P(Host, Threads,
                         testing::Values("mutex_hand_over", "future_hand_over", "atomic_hand_over",
                                         "sleepy_hand_over", "openmp_barrier",
                                         "setup_before_launch", "eight_threads"),
                         name_of);

TEST(Order, NothingUndoesWhatTheHostWrote) {
  expect_clean(check_signals({"host_writes_survive_undo"}));
}

TEST(Order, AKernelWaitsForAThreadThatPauses) { expect_clean(check_signals({"slow_release"})); }

class Waiting : public testing::TestWithParam<const char*> {};

TEST_P(Waiting, EndsAndIsClean) {
  expect_clean(check({"--timeout", "60", kOrder, "--", GetParam()}));
}

INSTANTIATE_TEST_SUITE_P(Flags, Waiting,
                         testing::Values("host_polls", "kernel_polls", "conversation",
                                         "other_thread_releases", "kernel_releases",
                                         "kernels_around_a_flag", "copy_releases", "long_queue"),
                         name_of);

TEST(Order, AKernelThatNothingReleasesTimesOut) {
  const Result run = check({kOrder, "--", "never_released"});
  EXPECT_THAT(run.labels(), ElementsAre("hang no-progress")) << run;
  EXPECT_EQ(run.out, "cudaErrorLaunchTimeout\n");
}

TEST(Order, TheReportIsTheSameInEveryRun) {
  for (const char* scenario : {"graph_branches", "managed_read"}) {
    const Result first = check({kOrder, "--", scenario});
    EXPECT_THAT(first.err, HasSubstr("data race"));
    EXPECT_EQ(first.err, check({kOrder, "--", scenario}).err);
  }
}

struct Scenario {
  std::string name;
  std::string label{};  // with none, it has no faulty form, and checks its own results
  std::string words{};  // in the report
};

void PrintTo(const Scenario& scenario, std::ostream* stream) { *stream << scenario.name; }

// The program's source comes first, and then its flags.
class Scenarios : public testing::TestWithParam<std::tuple<Strings, Scenario>> {};

TEST_P(Scenarios, AreFaultyOnTheirLinesAndCleanWhenFixed) {
  auto [arguments, scenario] = GetParam();
  arguments.insert(arguments.end(), {"--", scenario.name});
  if (!scenario.label.empty()) {
    const Result run = check(arguments);
    expect_one(run, scenario.label, lines_marked(arguments[0], scenario.name));
    EXPECT_THAT(run.err, HasSubstr(scenario.words));
    EXPECT_THAT(run.err, Not(HasSubstr("note: ")));
  }
  arguments.emplace_back("fixed");
  expect_clean(check(arguments));
}

auto scenarios_of(const Strings& program, const std::vector<Scenario>& scenarios) {
  return testing::Combine(testing::Values(program), testing::ValuesIn(scenarios));
}

std::string scenario_name(const testing::TestParamInfo<Scenarios::ParamType>& info) {
  return std::get<Scenario>(info.param).name;
}

INSTANTIATE_TEST_SUITE_P(Textures, Scenarios,
                         scenarios_of({"tests/runtime/textures.cu", "--extended-lambda"},
                                      {{"addressing"},
                                       {"filtering"},
                                       {"formats"},
                                       {"layers_and_cubes"},
                                       {"mipmaps"},
                                       {"linear_memory"},
                                       {"surfaces"},
                                       {"outside_surface", "out-of-bounds", "at x = 4"},
                                       {"surface_race", "data-race no-sync"},
                                       {"unwritten_array", "uninitialized-read"},
                                       {"freed_array", "out-of-bounds", "freed"},
                                       {"destroyed_object", "out-of-bounds", "the texture object"},
                                       {"no_object", "out-of-bounds",
                                        "no texture or surface object"},
                                       {"upload_race", "data-race stream-order"},
                                       {"copy_outside", "out-of-bounds", "4 by 2 by 1 texels"},
                                       {"written_while_read", "data-race read-only-load"},
                                       {"larger_than_memory", "out-of-bounds"}}),
                         scenario_name);

INSTANTIATE_TEST_SUITE_P(
    Devices, Scenarios,
    scenarios_of({"tests/runtime/devices.cu", "--devices", "2"},
                 {{"variables"},
                  {"queries"},
                  {"no_peer_access", "out-of-bounds", "cudaDeviceEnablePeerAccess"},
                  {"closed_pool", "out-of-bounds", "cudaMemPoolSetAccess"},
                  {"no_event", "data-race stream-order"},
                  {"narrow_atomics", "data-race narrow-scope", "system"},
                  {"narrow_fences", "data-race narrow-scope", "thread 0 of device 1"}}),
    scenario_name);

INSTANTIATE_TEST_SUITE_P(
    Nested, Scenarios,
    scenarios_of({"tests/runtime/nested.cu", "-rdc=true", "-lcudadevrt"},
                 {{"recursion"},
                  {"tail_launches"},
                  {"calls_in_kernels"},
                  {"loops"},
                  {"branches"},
                  {"siblings", "data-race stream-order"},
                  {"two_blocks", "data-race stream-order", "each block has its own"},
                  {"other_stream", "data-race stream-order"},
                  {"no_barrier_before_launch", "data-race stream-order"},
                  {"child_overruns", "out-of-bounds"},
                  {"invalid_launch", "api-error", "invalid launch of double_all"},
                  {"condition_race", "data-race stream-order", "condition"},
                  {"unset_condition", "uninitialized-read", "cudaGraphCondAssignDefault"}}),
    scenario_name);

const char* const kAsyncRace = "data-race missing-async-wait";

INSTANTIATE_TEST_SUITE_P(
    Hopper, Scenarios,
    scenarios_of(
        {"tests/runtime/pipelines.cu", "-gencode=arch=compute_90a,code=compute_90a", "-lcuda"},
        {{"one_thread_hands_back"},
         {"arrives_then_waits"},
         {"sums_read_early", kAsyncRace, "wait_group.sync.aligned 0;\" ::: \"memory\") before"},
         {"older_group_waited_for", kAsyncRace, "owns its accumulators"},
         {"factor_overwritten", kAsyncRace, "owns its accumulators"},
         {"no_first_fence", kAsyncRace, "add asm volatile(\"wgmma.fence"},
         {"no_fence_after_scaling", kAsyncRace, "add asm volatile(\"wgmma.fence"},
         {"no_proxy_fence", kAsyncRace, "add asm volatile(\"fence.proxy.async"},
         {"fence_for_aliases", kAsyncRace, "only if a proxy fence"},
         {"no_wait_for_load", kAsyncRace, "wait on the copy's mbarrier"},
         {"only_one_try", kAsyncRace, "wait on the copy's mbarrier"},
         {"early_arrival", kAsyncRace, "comes too early"},
         {"source_reused", kAsyncRace, "cp.async.bulk.wait_group 0"},
         {"unacquired_map", kAsyncRace, "fence.proxy.tensormap"},
         {"unsynced_matrix", "data-race missing-warp-sync"},
         {"unwritten_factor", "uninitialized-read", "in a wgmma"},
         {"factor_outside", "out-of-bounds"},
         {"tensor_too_large", "out-of-bounds"},
         {"misaligned_box", "out-of-bounds", "first coordinate is 1"},
         {"map_on_stack", "out-of-bounds", "__grid_constant__"},
         {"descriptor_for_each_warp", "barrier-divergence", "same descriptors"},
         {"three_warps", "hang barrier-deadlock", "rest of their warpgroup"}}),
    scenario_name);

INSTANTIATE_TEST_SUITE_P(Driver, Scenarios,
                         scenarios_of({"tests/runtime/driver_memory.cu", "-lcuda"},
                                      {{"remapping"},
                                       {"captured_pool"},
                                       {"texture"},
                                       {"queries"},
                                       {"past_the_mapping", "out-of-bounds", "cuMemMap"},
                                       {"read_only_mapping", "out-of-bounds", "cuMemSetAccess"},
                                       {"early_unmap", "data-race stream-order"},
                                       {"new_mapping", "uninitialized-read"},
                                       {"missing_edge", "data-race stream-order",
                                        "depend on the first"}}),
                         scenario_name);

INSTANTIATE_TEST_SUITE_P(
    LibraryCalls, Scenarios,
    scenarios_of({"tests/runtime/library_calls.cu", "-lcublas"},
                 {{"factorization"}, {"product_on_the_host"}, {"scan_of_structures"}}),
    scenario_name);

Result check_calls(const std::string& scenario, const std::string& level = "-O0") {
  return check({kCalls, level, "-lcublas", "-lcuda", "--", scenario});
}

TEST(Calls, AFailureWarnsOnlyIfTheProgramNeverLooks) {
  for (const char* level : {"-O0", "-O3"}) {
    for (const char* scenario : {"dropped_launch", "dropped_result", "dropped_by_template"}) {
      SCOPED_TRACE(std::string(scenario) + level);
      const Result run = check_calls(scenario, level);
      expect_one(run, "api-error", lines_marked(kCalls, scenario));
      EXPECT_EQ(run.exit_code, 0);
    }
    for (const char* scenario : {"tested_result", "tested_by_caller", "asked_later"}) {
      const Result run = check_calls(scenario, level);
      expect_clean(run);
      EXPECT_EQ(run.out, "seen\n");
    }
  }
}

TEST(Calls, OneThatIsMissingIsRefusedByNameAndLine) {
  for (const std::string name : {"cudaIpcCloseMemHandle", "cuIpcCloseMemHandle", "cublasSscal"}) {
    const Result run = check_calls(name);
    EXPECT_EQ(run.exit_code, 2) << run;
    EXPECT_THAT(run.err, HasSubstr("the call " + name + " is not supported"));
    EXPECT_THAT(run.err, HasSubstr("calls.cu:" + std::to_string(lines_marked(kCalls, name).at(0))));
  }
}

TEST(Calls, AHostThatCrashesOnDeviceMemoryIsToldSo) {
  expect_one(check_calls("host_reads_device"), "out-of-bounds",
             lines_marked(kCalls, "host_reads_device"));
}

TEST(Calls, AGemmIsCheckedLikeAKernel) {
  expect_one(check_calls("gemm_past_the_end"), "out-of-bounds", lines_marked(kCalls, "gemm"));
  expect_one(check_calls("gemm_race"), "data-race stream-order", lines_marked(kCalls, "gemm"));
}

Result check_driver(const Strings& scenario) {
  Strings arguments{kDriver, "-lcuda", "--"};
  arguments.insert(arguments.end(), scenario.begin(), scenario.end());
  return check(arguments);
}

TEST(Driver, LoadsModulesAndLaunchesTheirKernels) {
  const TemporaryFolder folder;
  const fs::path image = folder.path() / "driver.fatbin";
  const Result build =
      run_command({{GRIDLOCK_NVCC, "-fatbin", "-arch=compute_90", kDriver, "-o", image.string()}});
  ASSERT_EQ(build.exit_code, 0) << build;
  const Result run = check_driver({"modules_and_launches", image.string()});
  expect_clean(run);
  EXPECT_EQ(run.out, "12 14 16 8\n17 14 16 8\n14 8\ndone\n");
}

TEST(Driver, GivesTheEntryPointForTheVersionAndFlags) {
  const Result run = check_driver({"entry_points"});
  expect_clean(run);
  EXPECT_EQ(run.out, "42 42 42 42\ndone\n");
}

TEST(Driver, TwoContextsCanRace) {
  expect_one(check_driver({"two_contexts"}), "data-race stream-order",
             lines_marked(kDriver, "two_contexts"));
  expect_clean(check_driver({"two_contexts", "fixed"}));
}

TEST(Driver, AMemsetThatLooksBlockingIsSaidToReturnEarly) {
  const Result run = check_driver({"early_return"});
  expect_one(run, "data-race stream-order", lines_marked(kDriver, "early_return"));
  EXPECT_THAT(run.err, HasSubstr("use cuMemsetD32Async"));
}

TEST(Driver, AResetFreesAModulesVariablesAndGivesThemTheirFirstValues) {
  EXPECT_EQ(check_driver({"resets"}).out, "5 in 1 MiB\n5 in 1 MiB\n5 in 1 MiB\ndone\n");
}

TEST(Driver, AFailureThatIsDroppedWarns) {
  const Result run = check_driver({"dropped"});
  expect_one(run, "api-error", lines_marked(kDriver, "dropped"));
  EXPECT_THAT(run.err, HasSubstr("cuCtxPushCurrent failed with CUDA_ERROR_INVALID_VALUE"));
}

Result check_built_with(const Strings& flags) {
  const TemporaryFolder folder;
  const fs::path program = folder.path() / "faults";
  Strings command{GRIDLOCK_NVCC, "tests/runtime/faults.cu", "-o", program.string()};
  command.insert(command.end(), flags.begin(), flags.end());
  const Result build = run_command({command});
  EXPECT_EQ(build.exit_code, 0) << build;
  return check({program.string(), "null"});
}

TEST(BuiltPrograms, OneWithoutPtxIsToldItsFlag) {
  const Result run = check_built_with({"-gencode=arch=compute_90,code=sm_90", "-cudart", "shared"});
  EXPECT_EQ(run.exit_code, 2) << run;
  EXPECT_THAT(run.err, HasSubstr("code=compute_90"));
}

#ifndef __SANITIZE_THREAD__  // a process can have only one of the two
TEST(BuiltPrograms, OneWithAddressSanitizerKeepsItsHostLines) {
  const Result run =
      check({"-Xcompiler", "-fsanitize=address", kCalls, "-lcublas", "-lcuda", "--", "gemm_race"});
  expect_one(run, "data-race stream-order", lines_marked(kCalls, "gemm"));
}
#endif

TEST(BuiltPrograms, RelocatableCodeWithoutLinesIsCheckedAndToldItsFlag) {
  const Result run = check_built_with({"-arch=sm_80", "-rdc=true", "-cudart", "shared"});
  EXPECT_THAT(run.labels(), ElementsAre("out-of-bounds")) << run;
  EXPECT_THAT(run.err, HasSubstr("-lineinfo"));
}

}  // namespace
}  // namespace gridlock::test
