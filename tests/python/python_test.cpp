// Python's GPU packages, as their wheels come.
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>

#include "base/files.h"
#include "support/gridlock.h"

namespace gridlock::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Strings = std::vector<std::string>;

// PyTorch looks for ninja on the PATH.
Result check_python(Strings arguments, const Strings& options = {}) {
  setenv("PATH", (std::string(GRIDLOCK_PYTHON_BIN ":") + std::getenv("PATH")).c_str(), 1);
  arguments.insert(arguments.begin(), {"--timeout", "600", "python3"});
  arguments.insert(arguments.begin(), options.begin(), options.end());
  return check(arguments);
}

bool is_marked(const Location& at, const std::string& file, const std::string& mark) {
  const std::string text = read_file(file);
  return at.file.ends_with(file) && split_lines(text).at(at.line - 1).ends_with("# <- " + mark);
}

void expect_fault(const Result& run, const std::string& label, const std::string& file,
                  const std::string& mark) {
  EXPECT_EQ(run.exit_code, 1) << run;
  ASSERT_THAT(run.labels(), ElementsAre(label)) << run;
  const auto has_mark = [&](const Location& at) { return is_marked(at, file, mark); };
  if (read_file(file).find("# <- " + mark) != std::string::npos) {
    EXPECT_TRUE(std::ranges::any_of(run.report.findings[0].locations, has_mark)) << run;
  }
}

struct Fault {
  std::string name;
  std::string label;
  std::string words{};
};

std::string name_of(const testing::TestParamInfo<Fault>& info) { return info.param.name; }

class Case : public testing::TestWithParam<Fault> {};

TEST_P(Case, IsFaultyOnItsLineAndCleanWhenFixed) {
  const std::string file = "tests/cases/python/" + GetParam().name + ".py";
  const Result faulty = check_python({file});
  expect_recorded(faulty.err, std::filesystem::path(file).replace_extension(".stderr"));
  expect_fault(faulty, GetParam().label, file, "here");
  EXPECT_THAT(faulty.err, HasSubstr(GetParam().words));
  const Result fixed = check_python({file, "--fixed"});
  EXPECT_EQ(fixed.exit_code, 0) << fixed;
  EXPECT_EQ(fixed.out, "ok\n");
}

INSTANTIATE_TEST_SUITE_P(
    All, Case,
    testing::Values(
        Fault{"cupy_peak_slot_reused", "data-race missing-barrier", "cupy_peak_slot_reused.py:24"},
        Fault{"numba_ticket_before_result", "data-race missing-release", "add cuda.threadfence()"},
        Fault{"torch_extension_default_stream", "data-race stream-order"},
        Fault{"triton_mask_one_past", "out-of-bounds",
              "allocation from triton_mask_one_past.py:29"},
        Fault{"triton_unlock_relaxed", "data-race missing-release", "sem=\"release\""}),
    name_of);

class HiddenFault : public testing::TestWithParam<Fault> {};

TEST_P(HiddenFault, IsFound) {
  const std::string file = "tests/python/faults.py";
  const Result run = check_python({file, GetParam().name});
  expect_fault(run, GetParam().label, file, GetParam().name);
  EXPECT_THAT(run.err, HasSubstr(GetParam().words));
}

INSTANTIATE_TEST_SUITE_P(
    All, HiddenFault,
    testing::Values(Fault{"operator_races_with_kernel", "data-race stream-order", "aten::add"},
                    Fault{"operator_waits_for_nothing", "data-race stream-order", "aten::sum"},
                    Fault{"freed_while_in_use", "data-race stream-order", "cudaFreeAsync"},
                    Fault{"reused_block", "uninitialized-read"},
                    Fault{"cupy_overrun", "out-of-bounds", "124 bytes"}),
    name_of);

TEST(Python, AnOperatorWithNoTwinIsRefusedByNameAndLine) {
  const Result run = check_python({"tests/python/faults.py", "no_twin"});
  EXPECT_EQ(run.exit_code, 2) << run;
  EXPECT_THAT(run.err, HasSubstr("aten::_fused_dropout"));
  EXPECT_TRUE(
      is_marked(run.report.unsupported.at(0).location, "tests/python/faults.py", "no_twin"));
}

TEST(Python, CorrectProgramsAreCleanInEachWorkerOfPytest) {
  const Result run =
      check_python({"-m", "pytest", "-n2", "-pno:cacheprovider", "tests/python/clean_kernels.py"});
  EXPECT_EQ(run.exit_code, 0) << run;
  EXPECT_THAT(run.out, HasSubstr(" 29 passed"));
}

TEST(Python, AFindingNamesItsTestAndWithTheOptionFailsEachThatCausesIt) {
  const Strings pytest{"-m", "pytest", "-pno:cacheprovider", "tests/python/racy_tests.py"};
  const Result plain = check_python(pytest);
  EXPECT_THAT(plain.out, HasSubstr(" 3 passed"));
  EXPECT_EQ(plain.report.findings.at(0).test, "tests/python/racy_tests.py::test_reverse[first]");

  Strings with_option = pytest;
  with_option.insert(with_option.end(), {"-pgridlock.pytest_option", "--gridlock"});
  setenv("PYTHONPATH", "packaging/wheel", 1);
  const Result run = check_python(with_option);
  unsetenv("PYTHONPATH");
  EXPECT_EQ(run.exit_code, 1) << run;
  EXPECT_THAT(run.out, HasSubstr("2 failed, 1 passed"));
  EXPECT_THAT(run.out, HasSubstr("The test is tests/python/racy_tests.py::test_reverse[again]."));
  EXPECT_THAT(run.out, HasSubstr("fix: add tl.debug_barrier() before line 15"));
}

TEST(Python, TheChildrenOfMultiprocessingAreCheckedToTheirEnd) {
  for (const char* const method : {"fork", "forkserver", "spawn"}) {
    const Result clean = check_python({"tests/python/workers.py", method, "32"});
    EXPECT_EQ(clean.exit_code, 0) << clean;
    EXPECT_EQ(clean.report.checked_launches, 2);
  }
  const Result faulty = check_python({"tests/python/workers.py", "fork", "31"});
  EXPECT_THAT(faulty.labels(), ElementsAre("out-of-bounds"));
  EXPECT_THAT(faulty.err, HasSubstr("workers.py:10"));
  EXPECT_THAT(faulty.err, HasSubstr("workers.py:17"));
}

TEST(Python, AChildEndsThoughItsTerminationDoesNotWakeIt) {
  const Result run = check_python({"tests/python/terminated_asleep.py"});
  EXPECT_EQ(run.out, "-15\n") << run;
  EXPECT_EQ(run.report.checked_launches, 1);
}

class Patch : public testing::TestWithParam<Fault> {};

TEST_P(Patch, IsInTheKernelsOwnWordsAndLeavesTheFileAlone) {
  const TemporaryFolder folder;
  const std::string file = "tests/cases/python/" + GetParam().name + ".py",
                    before = read_file(file);
  const Result run = check_python({file}, {"--patch", folder.path() / "fix.diff"});
  EXPECT_THAT(try_read_file(folder.path() / "fix.diff").value_or(""), HasSubstr(GetParam().words))
      << run;
  EXPECT_EQ(read_file(file), before);
}

INSTANTIATE_TEST_SUITE_P(
    All, Patch,
    testing::Values(Fault{"cupy_peak_slot_reused", "", "\n+  __syncthreads();\n"},
                    Fault{"numba_ticket_before_result", "", "\n+    cuda.threadfence()\n"},
                    Fault{"triton_unlock_relaxed", "",
                          "\n+    tl.atomic_xchg(lock, 0, sem=\"acq_rel\")\n"}),
    name_of);

TEST(Python, AVersionThatCannotBeServedIsNamedWithThoseThatCan) {
  const TemporaryFolder folder;
  write_file(folder.path() / "triton.py", "__version__ = '2.1.0'\n");
  write_file(folder.path() / "app.py", "import triton\n");
  const Result run = check_python({folder.path() / "app.py"});
  EXPECT_EQ(run.exit_code, 2) << run;
  EXPECT_THAT(run.err,
              HasSubstr("Triton 2.1.0 is not supported; gridlock serves versions from 3.4"));
}

TEST(Python, OtherProgramsKeepTheirOwnStartAndLoadNoHooks) {
  const TemporaryFolder folder;
  write_file(folder.path() / "sitecustomize.py", "print('own')\n");
  setenv("PYTHONPATH", folder.path().c_str(), 1);
  const Result run =
      check_python({"-c", "import sys; print([m for m in sys.modules if 'gridlock' in m])"});
  unsetenv("PYTHONPATH");
  EXPECT_EQ(run.out, "own\n['gridlock_hooks']\n");
}

}  // namespace
}  // namespace gridlock::test
