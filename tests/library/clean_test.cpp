// gridlock finds every primitive and example clean, on each of its GPUs and over several seeds.
#include <fmt/core.h>

#include "programs.h"

namespace gridlock::machine {
// For GoogleTest, which would print the bytes.
std::ostream& operator<<(std::ostream& stream, const Gpu& gpu) { return stream << gpu.name; }
}  // namespace gridlock::machine

namespace gridlock::test {
namespace {

class OnEachGpu : public testing::TestWithParam<machine::Gpu> {
 protected:
  static void expect_clean_over_seeds(const Words& program, int seeds = 3) {
    expect_clean(
        check(words(fmt::format("--gpu {} --schedules {}", GetParam().name, seeds), program)));
  }

  static void expect_clean_stress(const std::string& arguments, int seeds = 3) {
    expect_clean_over_seeds(words("-std=c++17 -Iinclude bench/gpu/stress/main.cu -- " + arguments),
                            seeds);
  }
};

// A run for each seed, since a launch that meets the host gets only one schedule.
TEST_P(OnEachGpu, Primitives) {
  for (const int seed : {1, 2, 3}) {
    expect_clean(check(
        words(fmt::format("--gpu {} --seed {} -std=c++17 -Iinclude bench/gpu/stress/main.cu -- all",
                          GetParam().name, seed))));
  }
}

TEST_P(OnEachGpu, GridsAndBlocksOfAnyShape) {
  const std::string scenarios =
      " barrier reduce neighbours neighbours-periodic exchange exchange-periodic last-block mutex "
      "cohort block-mutex signal turnstile look-back leaves=100 climb ";
  expect_clean_stress("grid=3x2x2 block=11x3" + scenarios + "grid=2x3 block=2x2x2" + scenarios +
                      "grid=1 block=2" + scenarios +
                      "grid=5 block=1 barrier reduce mutex cohort turnstile look-back climb");
}

TEST_P(OnEachGpu, EachLayoutOfTheBarrierThatFits) {
  std::string arguments = "rounds=2 block=8";
  for (const unsigned blocks : {65, 193, 449, 897}) {
    if (blocks > GetParam().sms * GetParam().blocks_per_sm) break;
    arguments += fmt::format(" grid={} barrier", blocks);
  }
  expect_clean_stress(arguments, 2);
}

TEST_P(OnEachGpu, CudaExamples) {
  expect_clean_over_seeds(words("-std=c++17 -Iinclude examples/stencil.cu -- 10"));
  expect_clean_over_seeds(words("-std=c++17 -Iinclude examples/tree_min.cu"));
  expect_clean_over_seeds(words("-std=c++17 -Iinclude examples/bvh_refit.cu"), 2);
}

TEST_P(OnEachGpu, OpenCl) {
  expect_clean_over_seeds({NBODY});
  for (const std::string version : {"CL1.2", "CL2.0"}) {
    expect_clean_over_seeds({STRESS_OPENCL, "--", "2", "-I include -cl-std=" + version, "add",
                             "critical", "last_group", "climb"});
  }
}

INSTANTIATE_TEST_SUITE_P(Clean, OnEachGpu, testing::ValuesIn(machine::kGpus),
                         testing::PrintToStringParamName());

TEST(Clean, TreesOfAnySize) {
  std::string arguments = "-std=c++17 -Iinclude bench/gpu/stress/main.cu -- rounds=2";
  for (const int leaves : {1, 2, 3, 17, 1024, 1025, 2049}) {
    arguments +=
        fmt::format(" leaves={} climb tree tree-large plan plan-nodes heap heap-large", leaves);
  }
  expect_clean(check(words(arguments + " leaves=9000 plan-chain heap-large leaves=16384 heap "
                                       "leaves=33000 heap-deep")));
}

TEST(Clean, ValuesOfAnySize) {
  expect_clean(check(words("-std=c++17 -Iinclude tests/library/value_sizes.cu")));
}

// This GPU holds 16 blocks of 1024 threads, and 128 small ones. The largest block also fills
// climb's table of notes.
TEST(Clean, GridsLargerThanTheGpu) {
  expect_clean(check(words(
      "--gpu kepler -std=c++17 -Iinclude bench/gpu/stress/main.cu -- rounds=2 grid=20 block=1024 "
      "turnstile look-back climb-shuffled grid=200 block=33 turnstile look-back")));
}

TEST(Misuse, StopsTheProgram) {
  const auto run = [](const char* how) {
    return check(words("-std=c++17 -Iinclude tests/library/misuse.cu --", {how}));
  };
  EXPECT_EQ(run("too-many-blocks").out, "cudaErrorLaunchFailure\n");
  EXPECT_EQ(run("turn-out-of-range").out, "cudaErrorLaunchFailure\n");
  EXPECT_THAT(run("host-out-of-scope").err, testing::HasSubstr("needs a signal of scope::system"));
}

TEST(Clean, ACohortHandsTheMutexOnAfterItsTurns) {
  expect_clean(
      check(words("-std=c++17 -Iinclude bench/gpu/stress/main.cu -- rounds=600 block=256 "
                  "cohort")));
}

TEST(Pocl, RunsTheExampleAndThePrimitives) {
  for (const Words& program : {Words{NBODY}, Words{STRESS_OPENCL, "100", "-I include -cl-std=CL3.0",
                                                   "add", "critical", "last_group", "climb"}}) {
    const Result run = run_command({program, {{"OCL_ICD_VENDORS", "pocl.icd"}}});
    EXPECT_EQ(run.exit_code, 0) << run;
    EXPECT_THAT(run.out, testing::HasSubstr("ok\n"));
  }
}

}  // namespace
}  // namespace gridlock::test
