// Every process that a program starts is checked, or the verdict says that it was not.
#include "cli/steps.h"

namespace gridlock::test {
namespace {

class Children : public testing::Test {
 protected:
  void SetUp() override {
    const Result built = run_command({{GRIDLOCK_NVCC, "-arch=compute_90", "-cudart", "shared",
                                       kSteps, "-o", folder.path() / "app"}});
    ASSERT_EQ(built.exit_code, 0) << built;
  }

  Result run(const Words& command) const { return check(command, folder.path()); }

  TemporaryFolder folder;
};

TEST_F(Children, AreCheckedWhateverTheirEnvironment) {
  expect_exit(run({"sh", "-c", "./app fill && env -i ./app collide"}), 1, "1 error in 2 launches");
  for (const std::string start :
       {"subprocess.run(['./app', 'collide'], env={})",
        "os.waitpid(os.posix_spawn('./app', ['app', 'collide'], {'A': 'b'}), 0)",
        "os.environ.clear(); os.system('./app collide')"}) {
    expect_exit(run({"/usr/bin/python3", "-c", "import os, subprocess; " + start}), 1, "data race");
  }
}

TEST_F(Children, ThatAreKilledBeforeTheirFirstCallAreNotClean) {
  write_file(folder.path() / "late.cu",
             "#include <unistd.h>\n"
             "__global__ void late() {}\n"
             "int main() { write(1, \"\\n\", 1); pause(); late<<<1, 1>>>(); }");
  const Result built = run_command(
      {{GRIDLOCK_NVCC, "-arch=compute_90", "-cudart", "shared", "late.cu", "-o", "late"},
       {},
       folder.path()});
  ASSERT_EQ(built.exit_code, 0) << built;
  expect_exit(run({"bash", "-c", "read < <(exec ./late); ./app fill"}), 2, "late");
  expect_exit(run({"sh", "-c", "sleep 100 & ./app fill"}), 0, "sleep was still running");
}

}  // namespace
}  // namespace gridlock::test
