// The threads of a checked process, as Linux shows them. gridlock's own have names that start
// "gridlock-".
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace gridlock::host {

using ThreadId = pid_t;

ThreadId this_thread();
// Marks the calling thread as gridlock's own. Linux leaves room for six letters of `job`.
void name_own_thread(std::string_view job);

struct ThreadState {
  enum class Kind : std::uint8_t {
    kRunning,  // or about to
    kPausing,  // it sleeps for a set time
    kWaiting,  // for something outside the process, or for another thread with a timeout
    kBlocked,  // until another thread wakes it
  };

  ThreadId id = 0;
  Kind kind = Kind::kRunning;
  bool is_own = false;
  std::chrono::nanoseconds cpu_time{};
  std::chrono::nanoseconds pause{};  // that it asked for
  std::uint64_t sleeps = 0;          // so far; only while it pauses
  std::uintptr_t lock = 0;           // the futex that it waits at, if any
};

// The threads that are `wanted`, as they were at one moment: one that ran while they were being
// looked at counts as running. Empty where /proc can't be read.
std::vector<ThreadState> look_at_threads(const std::function<bool(ThreadId)>& wanted);
// Cheap, and with gridlock's own.
unsigned count_threads();
std::chrono::nanoseconds process_cpu_time();

}  // namespace gridlock::host
