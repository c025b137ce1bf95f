// Whole hosts under gridlock, with PoCL as the reference.
#include <gmock/gmock.h>

#include "base/files.h"
#include "support/gridlock.h"

namespace gridlock::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// The one that Debian's PyOpenCL is installed for.
const std::string kPython = "/usr/bin/python3";

Result on_pocl(const std::vector<std::string>& command) {
  return run_command({command,
                      {{"OCL_ICD_VENDORS", "pocl.icd"},
                       {"POCL_CACHE_DIR", GRIDLOCK_BUILD_FOLDER "/pocl-cache"},
                       {"PYOPENCL_NO_CACHE", "1"}}});
}

void expect_clean(const Result& result) {
  EXPECT_EQ(result.exit_code, 0) << result;
  EXPECT_THAT(result.labels(), IsEmpty()) << result;
}

void expect_results_as_on_pocl(const std::string& script) {
  const TemporaryFolder folder;
  const std::string ours = folder.path() / "gridlock.npz", theirs = folder.path() / "pocl.npz";
  expect_clean(check({kPython, script, ours}));
  const Result reference = on_pocl({kPython, script, theirs});
  ASSERT_EQ(reference.exit_code, 0) << reference;
  const Result compared = run_command({{kPython, "tests/opencl/compare_results.py", ours, theirs}});
  EXPECT_EQ(compared.exit_code, 0) << compared;
}

TEST(Hosts, ThatAreCorrectPassAndAreClean) {
  for (const std::string gpu : {"hopper", "fermi"}) {
    // In lockstep, the locks of this one really hang.
    const std::string filter = gpu == "fermi" ? "-Faulty.*:*OpenCl2" : "-Faulty.*";
    expect_clean(check({"--gpu", gpu, "--suppressions", "tests/support/provoked.supp",
                        GRIDLOCK_C_HOST, "--gtest_filter=" + filter}));
  }
}

TEST(Hosts, ClinfoGetsEveryAnswer) {
  const Result result = check({"--gpu", "volta", "clinfo"});
  EXPECT_EQ(result.report.exit_code, 0) << result;
  EXPECT_THAT(result.report.unsupported, IsEmpty()) << result;
  EXPECT_THAT(result.out, testing::ContainsRegex("Number of platforms +1\n"));
  EXPECT_THAT(result.out, HasSubstr("gridlock volta"));
  EXPECT_THAT(result.out, Not(testing::AnyOf(HasSubstr(": error "), HasSubstr("size mismatch"))));
}

TEST(Hosts, TheCppBindingsGiveWhatPoclGives) {
  const Result result = check({GRIDLOCK_CPP_HOST});
  expect_clean(result);
  EXPECT_EQ(result.out, on_pocl({GRIDLOCK_CPP_HOST}).out);
}

TEST(Hosts, PyOpenClGivesWhatPoclGives) { expect_results_as_on_pocl("tests/opencl/use_arrays.py"); }

TEST(Hosts, BuiltInFunctionsGiveWhatPoclGives) {
  expect_results_as_on_pocl("tests/opencl/call_builtins.py");
}

}  // namespace
}  // namespace gridlock::test
