#include "cli/runner.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "cli/environment.h"
#include "cli/progress_line.h"
#include "cli/stragglers.h"
#include "cli/supervisor.h"
#include "report/channel/record_reader.h"
#include "toolchain/process.h"

namespace gridlock::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Progress = report::RecordReader::Progress;

// Collects orphans on the way, of which a test suite may leave thousands.
std::optional<int> wait_briefly(pid_t program) {
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  const timespec brief{.tv_sec = 0, .tv_nsec = 10'000'000};
  sigtimedwait(&child, nullptr, &brief);
  int status = 0;
  for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (ended == program) return status;
  }
  return std::nullopt;
}

void explain_no_launch(const Progress& progress, Collector& collector) {
  const report::Report& report = collector.report();
  const bool ran_only_libraries =
      progress.library_operations > 0 && progress.unchecked_launches == 0;
  if (progress.checked_launches > 0 || ran_only_libraries || !report.unsupported.empty() ||
      !report.incomplete.empty()) {
    return;
  }
  if (progress.unchecked_launches == 0) return collector.incomplete("no kernel ran under gridlock");
  constexpr std::size_t kMostNames = 30;
  std::vector<std::string> names(collector.left_out().begin(), collector.left_out().end());
  if (const std::size_t all = names.size(); all > kMostNames + 1) {
    names.resize(kMostNames);
    names.push_back(fmt::format("{} more", all - kMostNames));
  }
  collector.incomplete("no kernel that ran matches --kernel; the program launched " +
                       report::listed(names));
}

// A program that failed has its own verdict; one that seems to have passed must not get "clean".
void explain_lost_work(const std::vector<std::string>& unfinished, int status,
                       Collector& collector) {
  if (WIFSIGNALED(status)) {
    collector.note(fmt::format("the program was killed by signal {} ({})", WTERMSIG(status),
                               strsignal(WTERMSIG(status))));
  }
  for (const std::string& program : unfinished) {
    const std::string text = fmt::format(
        "{} ended without its exit handlers, so work still queued was not checked", program);
    if (status == 0) {
      collector.incomplete(text);
    } else {
      collector.note(text);
    }
  }
}

void explain_stragglers(const std::vector<Straggler>& stragglers, Collector& collector) {
  for (const Straggler& straggler : stragglers) {
    const std::string text =
        fmt::format("{} was still running when the program ended, and was killed", straggler.name);
    if (straggler.has_gpu_library) {
      collector.incomplete(text + " before any of its work on the GPU was checked");
    } else {
      collector.note(text);
    }
  }
}

}  // namespace

Runner::Runner(const CheckOptions& options, std::vector<std::string> command,
               std::filesystem::path scratch, Console& console, Collector& collector)
    : options_(options),
      command_(std::move(command)),
      scratch_(std::move(scratch)),
      console_(console),
      collector_(collector) {}

Runner::Result Runner::run(const std::string& gpu, bool capture) {
  const TemporaryFolder folder(scratch_);
  report::Settings settings = options_.settings;
  settings.folder = folder.path();
  settings.usual_timing = settings.gpu == kAllGpus;
  settings.gpu = gpu;
  write_settings(settings);

  std::string stopped_by;
  report::RecordReader reader(folder.path(), [&](const report::Record& record) {
    if (record.type == report::Record::Type::kStop) stopped_by = record.name;
    if (const auto failure = collector_.failure_of_test(record)) {
      // python/gridlock_hooks/pytest_plugin.py reads them.
      const std::filesystem::path path = folder.path() / "failed-tests";
      write_all(open_file(path, O_WRONLY | O_CREAT | O_APPEND),
                record.finding.test + '\0' + *failure + '\0', path);
    }
    collector_.take(record);
  });
  const std::filesystem::path output = folder.path() / "output";
  const pid_t program = [&] {
    const toolchain::Command command = under_gridlock(command_, folder.path(), options_.overlay);
    if (!capture) return toolchain::start(command);
    return toolchain::start(command, {.input = input_.restart().get(),
                                      .output = open_file(output, O_WRONLY | O_CREAT).get()});
  }();

  const Clock::time_point start = Clock::now();
  const std::chrono::duration<double> limit(options_.timeout_seconds);
  ProgressLine progress_line(console_, collector_, gpu);
  std::optional<int> status;
  bool timed_out = false;
  while (!status && !timed_out && stopped_by != report::kStopAtFirst) {
    input_.feed();
    status = wait_briefly(program);
    reader.poll();
    progress_line.update(reader.progress());
    timed_out = !status && limit.count() > 0 && Clock::now() - start > limit;
  }
  const auto stragglers = status ? find_stragglers(folder.path()) : std::vector<Straggler>();
  kill_descendants();
  reader.finish();

  Result result{.exit_code = std::nullopt, .output = capture ? read_file(output) : ""};
  const Progress progress = reader.progress();
  collector_.report().checked_launches += progress.checked_launches;
  collector_.report().unchecked_launches += progress.unchecked_launches;
  collector_.report().library_operations += progress.library_operations;
  if (interrupted()) {
    collector_.incomplete("the check was interrupted");
  } else if (timed_out) {
    collector_.incomplete(fmt::format("the program ran past --timeout, {} s", limit.count()));
  } else if (status && stopped_by != report::kStopAtFirst) {
    explain_no_launch(progress, collector_);
    explain_lost_work(reader.unfinished(), *status, collector_);
    explain_stragglers(stragglers, collector_);
    if (stopped_by.empty() || *status != 0) {
      result.exit_code = toolchain::exit_code(*status);
    }
  }
  return result;
}

}  // namespace gridlock::cli
