#include "host/threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <string>

namespace gridlock::host {
namespace {

using Kind = ThreadState::Kind;
using std::chrono::nanoseconds;

constexpr std::string_view kOwnPrefix = "gridlock-";
constexpr std::size_t kLongestName = 15;
constexpr const char* kTasks = "/proc/self/task";

nanoseconds duration_of(const timespec& time) {
  constexpr time_t kYear = 365 * 24 * 3600;
  return std::chrono::seconds(std::clamp<time_t>(time.tv_sec, 0, 100 * kYear)) +
         nanoseconds(time.tv_nsec);
}

nanoseconds read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return duration_of(time);
}

// As pthread_getcpuclockid() makes the clock's number.
nanoseconds cpu_time_of(ThreadId id) {
  return read_clock(static_cast<clockid_t>(~static_cast<unsigned>(id) << 3 | 6));
}

// Empty if the thread has ended.
std::string read_about(ThreadId id, const char* name) {
  const int file = open(fmt::format("{}/{}/{}", kTasks, id, name).c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  std::array<char, 4096> text;
  // Not read(), which may be gridlock's own wrapper.
  const long length = syscall(SYS_read, file, text.data(), text.size());
  close(file);
  return {text.data(), static_cast<std::size_t>(std::max(length, 0L))};
}

std::vector<ThreadId> list_threads() {
  std::vector<ThreadId> ids;
  const std::unique_ptr<DIR, int (*)(DIR*)> tasks(opendir(kTasks), closedir);
  while (const dirent* const entry = tasks ? readdir(tasks.get()) : nullptr) {
    if (const ThreadId id = std::atoi(entry->d_name); id > 0) ids.push_back(id);
  }
  return ids;
}

// The thread may wake and end at any time, and its stack with it.
nanoseconds duration_at(std::uintptr_t address) {
  timespec time{};
  const iovec to{&time, sizeof time}, from{reinterpret_cast<void*>(address), sizeof time};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) > 0 ? duration_of(time) : nanoseconds();
}

void note_pause(ThreadState& thread, nanoseconds pause) {
  constexpr std::string_view kSleeps = "\nvoluntary_ctxt_switches:";
  const std::string status = read_about(thread.id, "status");
  const std::size_t at = status.find(kSleeps);
  thread.kind = Kind::kPausing;
  thread.pause = pause;
  if (at != std::string::npos)
    thread.sleeps = std::strtoull(&status[at + kSleeps.size()], nullptr, 10);
}

// For a thread that sleeps in the kernel: the file has the call's number and arguments.
void note_system_call(ThreadState& thread) {
  const std::string call = read_about(thread.id, "syscall");
  long number = 0;
  unsigned long first = 0, second = 0, third = 0, fourth = 0;
  if (std::sscanf(call.c_str(), "%ld %lx %lx %lx %lx", &number, &first, &second, &third, &fourth) !=
      5) {
    thread.kind = call.empty() ? Kind::kWaiting : Kind::kRunning;
  } else if (number == SYS_futex) {
    thread.kind = fourth == 0 ? Kind::kBlocked : Kind::kWaiting;
    thread.lock = first;
  } else if (number == SYS_nanosleep) {
    note_pause(thread, duration_at(first));
  } else if (number == SYS_clock_nanosleep) {
    const bool is_absolute = (second & TIMER_ABSTIME) != 0;
    note_pause(thread, duration_at(third) - (is_absolute ? read_clock(static_cast<clockid_t>(first))
                                                         : nanoseconds()));
  } else {
    thread.kind = Kind::kWaiting;
  }
}

// False if it has ended. The file starts "ID (NAME) STATE".
bool note_state(ThreadState& thread) {
  const std::string stat = read_about(thread.id, "stat");
  const std::size_t name = stat.find('('), end = stat.rfind(')');
  if (end == std::string::npos || end + 2 >= stat.size()) return false;
  thread.is_own = std::string_view(stat).substr(name + 1).starts_with(kOwnPrefix);
  const char state = stat[end + 2];
  if (state == 'S') note_system_call(thread);
  if (state == 'T' || state == 't') thread.kind = Kind::kWaiting;
  return state != 'Z' && state != 'X';
}

}  // namespace

ThreadId this_thread() {
  static thread_local const ThreadId id = gettid();
  return id;
}

void name_own_thread(std::string_view job) {
  const std::string name = std::string(kOwnPrefix).append(job).substr(0, kLongestName);
  pthread_setname_np(pthread_self(), name.c_str());
}

std::vector<ThreadState> look_at_threads(const std::function<bool(ThreadId)>& wanted) {
  for (;;) {
    const std::vector<ThreadId> ids = list_threads();
    std::vector<ThreadState> threads;
    for (const ThreadId id : ids) {
      if (wanted(id)) threads.push_back({.id = id, .cpu_time = cpu_time_of(id)});
    }
    if (threads.empty()) return threads;
    const bool has_ended =
        std::erase_if(threads, [](ThreadState& thread) { return !note_state(thread); }) != 0;
    for (ThreadState& thread : threads) {
      if (cpu_time_of(thread.id) != thread.cpu_time) thread.kind = Kind::kRunning;
    }
    // A thread that came or went may have woken one that was looked at before. The first thread
    // stays in the list when it has ended.
    const auto runs = [](const ThreadState& thread) { return thread.kind == Kind::kRunning; };
    if (std::ranges::any_of(threads, runs)) return threads;
    if (list_threads() != ids) continue;
    if (has_ended) {
      for (ThreadState& thread : threads)
        note_state(thread = {.id = thread.id, .cpu_time = thread.cpu_time});
    }
    return threads;
  }
}

unsigned count_threads() {
  struct stat tasks {};
  return stat(kTasks, &tasks) == 0 && tasks.st_nlink > 2 ? tasks.st_nlink - 2 : 0;
}

nanoseconds process_cpu_time() { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

}  // namespace gridlock::host
