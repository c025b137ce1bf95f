#include <gmock/gmock.h>

#include "base/files.h"
#include "support/gridlock.h"

namespace gridlock::test {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using testing::HasSubstr;

class Packaging : public testing::Test {
 protected:
  static void succeed(const std::vector<std::string>& command) {
    const Result result = run_command({command});
    ASSERT_EQ(result.exit_code, 0) << result;
  }

  void install_and_move() const {
    succeed({CMAKE, "--install", GRIDLOCK_BUILD_FOLDER, "--prefix", root.path() / "first"});
    fs::rename(root.path() / "first", prefix);
  }

  void build_project(const std::string& name, std::vector<std::string> settings) const {
    settings.insert(settings.begin(),
                    {CMAKE, "-GNinja", "-S", "tests/packaging/" + name, "-B", build});
    succeed(settings);
    succeed({CMAKE, "--build", build});
  }

  TemporaryFolder root;
  fs::path prefix = root.path() / "moved here";
  fs::path build = root.path() / "build";
};

TEST_F(Packaging, AMovedInstallationChecksCudaAndOpenClWithItsOwnLibraries) {
  install_and_move();
  for (const char* source : {"tests/cases/forum/transpose_without_barrier.cu",
                             "tests/cases/opencl/local_mirror_missing_barrier.cpp"}) {
    const Result result =
        run_command({{prefix / "bin/gridlock", "check", source}, {{"CUDACXX", NVCC}}});
    EXPECT_EQ(result.exit_code, 1) << result;
    EXPECT_THAT(result.err, HasSubstr("(missing-barrier)"));
  }
  const Result needs = run_command({{"ldd", prefix / "lib/gridlock/libcudart.so.13"}});
  EXPECT_THAT(needs.out, HasSubstr(prefix / "lib/gridlock/libgridlock.so"));
  EXPECT_TRUE(exists(prefix / "share/man/man1/gridlock.1"));
}

TEST_F(Packaging, ASampleProjectFailsAndPassesThroughCTest) {
  install_and_move();
  build_project("sample",
                {"-DCMAKE_PREFIX_PATH=" + prefix.string(), "-DCMAKE_CUDA_COMPILER=" NVCC});
  const Result result = run_command({{CTEST, "--test-dir", build, "--output-on-failure"}});
  EXPECT_THAT(result.out, ContainsRegex("gridlock.faulty [.*]+Failed"));
  EXPECT_THAT(result.out, ContainsRegex("gridlock.correct [. ]+Passed"));
  EXPECT_THAT(result.out, HasSubstr("reverse.cu:10"));
}

TEST_F(Packaging, TheLibraryComesThroughFetchContentWithoutTheChecker) {
  build_project("library_only", {"-DGRIDLOCK_SOURCES=" + fs::current_path().string()});
  EXPECT_TRUE(exists(build / "user"));
}

// A compiler that declines to inline leaves a jump to the baseline, and all is right but slow.
TEST(BuiltLibrary, HasItsOwnCodeForWideVectors) {
  const fs::path library = fs::path(GRIDLOCK_BUILD_FOLDER) / "lib/gridlock/libgridlock.so";
  const Result symbols =
      run_command({{"nm", "--print-size", "--radix=d", "--defined-only", library}});
  ASSERT_EQ(symbols.exit_code, 0) << symbols;
  int versions = 0, jumps = 0;
  for (const std::string_view line : split_lines(symbols.out)) {
    if (line.find("Versions") == line.npos || line.find("4avx2E") == line.npos) continue;
    ++versions;
    jumps += std::stoi(std::string(line.substr(line.find(' ')))) <= 16 ? 1 : 0;
  }
  if (versions == 0) GTEST_SKIP() << "this build has one version of each loop";
  EXPECT_LT(10 * jumps, versions);
}

}  // namespace
}  // namespace gridlock::test
