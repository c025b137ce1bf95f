// Programs as their own builds make them.
#include "cli/steps.h"

namespace gridlock::test {
namespace {

class Built : public testing::Test {
 protected:
  Built() { fs::copy_file(kSteps, path("steps.cu")); }

  fs::path path(const char* name) const { return folder_.path() / name; }
  void tool(const Words& command) const {
    const Result result = run_command({command, {}, folder_.path()});
    ASSERT_EQ(result.exit_code, 0) << result;
  }
  void build(const Words& command) const { tool(Words{gridlock_path(), "build"} + command); }
  Result run(const Words& command) const { return check(command, folder_.path()); }

  static void expect_race_on_its_line(const Result& result) {
    ASSERT_THAT(result.labels(), ElementsAre("data-race no-sync")) << result;
    EXPECT_EQ(result.report.findings[0].locations[0].line, kCollideLine);
  }

 private:
  TemporaryFolder folder_;
};

TEST_F(Built, WithNoFlagsIsCheckedUnlessItIsStripped) {
  tool({GRIDLOCK_NVCC, "steps.cu", "-o", "app"});
  expect_exit(run({"./app", "fill"}), 0, "no errors in 1 launch");
  expect_exit(run({"./app", "collide"}), 1, "build under 'gridlock build'");
  tool({"strip", "app"});
  expect_exit(run({"./app", "fill"}), 2, "check a copy that is not stripped");
}

TEST_F(Built, AsALibraryWithARuntimeOfItsOwnIsChecked) {
  tool({GRIDLOCK_NVCC, "-shared", "-Xcompiler", "-fPIC", "-Dmain=run", "-lineinfo",
        "-default-stream", "per-thread", "steps.cu", "-o", "steps.so"});
  expect_race_on_its_line(run(
      {"/usr/bin/python3", "-c",
       "from ctypes import *; CDLL('./steps.so')._Z3runiPPc(2, (c_char_p * 2)(b'', b'collide'))"}));
}

TEST_F(Built, WithMachineCodeAloneNeedsGridlockBuild) {
  const Words nvcc{GRIDLOCK_NVCC, "-gencode", "arch=compute_80,code=sm_80",
                   "steps.cu",    "-o",       "app"};
  tool(nvcc);
  expect_exit(run({"./app", "fill"}), 2, "holds no PTX: build it under 'gridlock build'");
  build(Words{"env"} + nvcc);
  expect_race_on_its_line(run({"./app", "collide"}));
}

TEST_F(Built, ByCMakeForTheNativeGpuGetsPtxAndLines) {
  write_file(path("CMakeLists.txt"), R"(cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES native)
project(steps CUDA)
message(STATUS "found ${CMAKE_CUDA_ARCHITECTURES_NATIVE}")
add_executable(app steps.cu)
enable_testing()
add_test(NAME collide COMMAND app collide)
)");
  build({"cmake", "-GNinja", "-Bout", "-DCMAKE_BUILD_TYPE=Release",
         std::string("-DCMAKE_CUDA_COMPILER=") + GRIDLOCK_NVCC});
  build({"cmake", "--build", "out"});
  expect_race_on_its_line(run({"ctest", "--test-dir", "out"}));
}

TEST_F(Built, ForANewerGpuRuns) {
  for (const char* const target : {"-arch=sm_100", "-arch=compute_120"}) {
    tool({GRIDLOCK_NVCC, target, "-lineinfo", "steps.cu", "-o", "app"});
    expect_race_on_its_line(run({"./app", "collide"}));
  }
}

TEST_F(Built, FromASourceOfAnySuffix) {
  fs::copy_file(kSteps, path("STEPS.CU"));
  fs::copy_file(kSteps, path("steps.txt"));
  expect_race_on_its_line(run({"STEPS.CU", "--", "collide"}));
  expect_race_on_its_line(run({"-x", "cu", "steps.txt", "--", "collide"}));
}

TEST(Build, GivesItsCommandsExitCode) {
  EXPECT_EQ(run_gridlock({"build", "sh", "-c", "exit 7"}).exit_code, 7);
  expect_exit(run_gridlock({"build", "no-such-tool"}), 2, "no-such-tool");
  expect_exit(run_gridlock({"build"}), 2, "command");
}

}  // namespace
}  // namespace gridlock::test
