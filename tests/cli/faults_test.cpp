// Whatever ends a check, its findings are kept and nothing is left behind.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "cli/steps.h"
#include "report/formats/json.h"

namespace gridlock::test {
namespace {

template <class Condition>
bool eventually(Condition condition) {
  for (int tries = 0; tries < 6000 && !condition(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return condition();
}

// A check whose program has raced, and now waits for ever.
class PausedCheck : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directory(temporary);
    const fs::path out = folder.path() / "out";
    gridlock = toolchain::start(
        {{gridlock_path(), "check", "--json", json, kSteps, "--", "collide", "pause"},
         {{"TMPDIR", temporary}, {"GRIDLOCK_CACHE", GRIDLOCK_BUILD_FOLDER "/test-cache"}}},
        {.output = open_file(out, O_WRONLY | O_CREAT).get(),
         .error = open_file(err, O_WRONLY | O_CREAT).get()});
    ASSERT_TRUE(eventually([&] { return read_file(out).ends_with('\n'); })) << read_file(err);
    program = std::stoi(read_file(out));
  }

  int end_with(int signal) const {
    kill(gridlock, signal);
    int status = 0;
    waitpid(gridlock, &status, 0);
    EXPECT_TRUE(eventually([&] { return kill(program, 0) != 0 && fs::is_empty(temporary); }));
    return toolchain::exit_code(status);
  }

  TemporaryFolder folder;
  fs::path temporary = folder.path() / "tmp";
  fs::path json = folder.path() / "report.json";
  fs::path err = folder.path() / "err";
  pid_t gridlock = 0;
  pid_t program = 0;
};

TEST_F(PausedCheck, HasPrintedItsFindingAndKeepsItOnCtrlC) {
  EXPECT_THAT(read_file(err), HasSubstr("error: data race"));
  EXPECT_EQ(end_with(SIGINT), 1);
  const report::Report report = report::report_from_json(read_file(json));
  EXPECT_EQ(report.findings.size(), 1);
  EXPECT_THAT(report.incomplete, ElementsAre("the check was interrupted"));
}

TEST_F(PausedCheck, LeavesNoProcessOrTemporaryFileWhenKilled) { EXPECT_EQ(end_with(SIGKILL), 137); }

TEST(Faults, ACrashKeepsTheFindings) {
  expect_exit(check_steps({"collide", "crash"}), 1, "the program was killed by signal 9");
  expect_exit(check_steps({"fill", "crash"}), 3, "work still queued was not checked");
}

TEST(Faults, ATimeoutKeepsTheFindingsAndIsNeverClean) {
  const Result raced = check_steps({"collide", "pause"}, {"--timeout", "3"});
  expect_exit(raced, 1, "the program ran past --timeout, 3 s");
  EXPECT_EQ(raced.report.exit_code, std::nullopt);
  expect_exit(check_steps({"fill", "pause"}, {"--timeout", "0.2"}), 2, "--timeout");
}

TEST(Faults, AProcessLeftInTheBackgroundIsEnded) {
  const Result result = check({"sh", "-c", "setsid sleep 100 & echo $!"});
  EXPECT_NE(kill(std::stoi(result.out), 0), 0);
}

TEST(Faults, AFullDiskIsNamed) {
  expect_exit(check_steps({"fill"}, {"--html", "/dev/full"}), 2, "No space left on device");
}

// A limit on the size of files stands in for a disk that fills up half way.
TEST(Faults, AReportThatCannotBeFinishedLeavesTheOldOne) {
  const TemporaryFolder folder;
  const fs::path page = folder.path() / "page.html";
  write_file(page, "old");
  const Result result =
      run_command({{"prlimit", "--fsize=1000", gridlock_path(), "check", "--html", page, "true"}});
  expect_exit(result, 2, "File too large");
  EXPECT_EQ(read_file(page), "old");
  EXPECT_THAT(files_in(folder.path(), ".partial"), IsEmpty());
}

}  // namespace
}  // namespace gridlock::test
