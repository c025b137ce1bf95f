#include "cli/supervisor.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>
#include <thread>
#include <vector>

#include "base/files.h"
#include "report/report.h"

namespace gridlock::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// A signal is sent to a process, so this can belong to nothing smaller.
std::atomic<bool> was_interrupted = false;

sigset_t signal_set(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

struct Process {
  pid_t id = 0;
  pid_t parent = 0;
  char state = 0;
  std::string name;
};

// Nothing if this process has no child, which spares most runs the search.
std::vector<Process> all_processes() {
  siginfo_t unused{};
  if (waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) != 0) return {};
  std::vector<Process> processes;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (std::isdigit(name.front()) == 0) continue;
    std::string status;  // "pid (name) state parent ..."
    std::getline(std::ifstream(entry.path() / "stat"), status);
    const size_t start = status.find('(') + 1, end = status.rfind(')');
    std::istringstream fields(status.substr(end + 1));
    Process process{.id = std::stoi(name), .name = status.substr(start, end - start)};
    if (fields >> process.state >> process.parent) processes.push_back(std::move(process));
  }
  return processes;
}

std::vector<pid_t> living_children() {
  std::vector<pid_t> children;
  for (const Process& process : all_processes()) {
    if (process.parent != getpid()) continue;
    // A process shows as a zombie while its other threads still run, so ask for its status.
    siginfo_t ended{};
    const pid_t child = process.id;
    if (waitid(P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid == 0) {
      children.push_back(child);
    }
  }
  return children;
}

// As a subreaper, this process inherits the children of those that it kills.
void kill_all_but(const std::vector<pid_t>& spared) {
  const auto kill_unless_spared = [&](pid_t child) {
    // One that has become another user's, as under sudo, is out of reach.
    return std::ranges::count(spared, child) == 0 && kill(child, SIGKILL) == 0;
  };
  while (std::ranges::count_if(living_children(), kill_unless_spared) > 0) {
    std::this_thread::sleep_for(1ms);
  }
}

struct Sweeper {
  // A shell may have left children here, such as the tee of "2> >(tee log)".
  std::vector<pid_t> inherited = living_children();

  ~Sweeper() {
    kill_all_but(inherited);
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  }
};

void await_interruption(sigset_t endings) {
  int number = 0;
  sigwait(&endings, &number);
  was_interrupted = true;
  // Again and again, in case a tool was just about to start.
  for (;;) {
    std::this_thread::sleep_for(100ms);  // a program that got the same signal may still flush
    kill_descendants();
  }
}

int watch(pid_t worker, const sigset_t& signals) {
  int status = 0;
  while (waitpid(worker, &status, WNOHANG) == 0) {
    int number = 0;
    sigwait(&signals, &number);
    if (number != SIGCHLD) kill(worker, number);
  }
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  fmt::print(stderr, "gridlock: could not check: {}\n", strsignal(WTERMSIG(status)));
  return static_cast<int>(report::Verdict::kNotChecked);
}

}  // namespace

bool interrupted() { return was_interrupted; }

std::vector<Descendant> descendants() {
  const std::vector<Process> all = all_processes();
  std::vector<Descendant> found;
  std::vector<pid_t> parents{getpid()};
  for (size_t next = 0; next < parents.size(); ++next) {
    for (const Process& process : all) {
      if (process.parent != parents[next] || process.state == 'Z') continue;
      parents.push_back(process.id);
      found.push_back({process.id, process.name, process.state == 'R' || process.state == 'D'});
    }
  }
  return found;
}

void kill_descendants() { kill_all_but({}); }

int supervise(const std::function<int(const fs::path&)>& work) {
  std::signal(SIGCHLD, SIG_DFL);  // if it came ignored, no status could be collected
  // Blocked, SIGPIPE and SIGXFSZ become errors of the write that caused them.
  const sigset_t signals = signal_set({SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGPIPE, SIGXFSZ});
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  // Both processes unwind through these two.
  const TemporaryFolder scratch;
  const Sweeper sweeper;

  const pid_t parent = getpid();
  const pid_t worker = fork();
  if (worker < 0) throw_errno("start", "a process");
  if (worker > 0) return watch(worker, signals);

  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) return static_cast<int>(report::Verdict::kNotChecked);
  std::thread(await_interruption, signal_set({SIGINT, SIGTERM, SIGHUP})).detach();
  return work(scratch.path());
}

}  // namespace gridlock::cli
