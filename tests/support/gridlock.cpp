#include "support/gridlock.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>

#include "base/files.h"
#include "report/formats/json.h"

namespace gridlock::test {

namespace fs = std::filesystem;

std::vector<std::string> Result::labels() const {
  std::vector<std::string> all;
  all.reserve(report.findings.size());
  for (const report::Finding& finding : report.findings) all.push_back(label(finding));
  return all;
}

std::ostream& operator<<(std::ostream& stream, const Result& run) {
  return stream << "exit " << run.exit_code << "\n--- output\n"
                << run.out << "--- errors\n"
                << run.err;
}

fs::path gridlock_path() { return GRIDLOCK_BUILD_FOLDER "/bin/gridlock"; }

Result run_command(toolchain::Command command) {
  const TemporaryFolder folder;
  const fs::path out = folder.path() / "out";
  const fs::path err = folder.path() / "err";
  command.environment.try_emplace("GRIDLOCK_CACHE", GRIDLOCK_BUILD_FOLDER "/test-cache");
  const pid_t child = toolchain::start(
      command, {open_file("/dev/null", O_RDONLY).get(), open_file(out, O_WRONLY | O_CREAT).get(),
                open_file(err, O_WRONLY | O_CREAT).get()});
  int status = 0;
  waitpid(child, &status, 0);
  return {toolchain::exit_code(status), read_file(out), read_file(err)};
}

Result run_gridlock(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), gridlock_path());
  return run_command({std::move(arguments)});
}

Result check(const std::vector<std::string>& arguments, const fs::path& folder) {
  const TemporaryFolder scratch;
  const fs::path json = scratch.path() / "report.json";
  toolchain::Command command{{gridlock_path(), "check", "--json", json}, {}, folder};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  Result result = run_command(command);
  if (exists(json)) result.report = report::report_from_json(read_file(json));
  return result;
}

void expect_recorded(const std::string& text, const fs::path& file) {
  if (std::getenv("GRIDLOCK_BLESS") != nullptr) write_file(file, text);
  EXPECT_EQ(text, try_read_file(file).value_or("(nothing is recorded)")) << file;
}

std::vector<fs::path> files_in(const fs::path& folder, const std::string& extension) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == extension) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace gridlock::test
