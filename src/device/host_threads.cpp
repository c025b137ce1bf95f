#include "device/host_threads.h"

#include <algorithm>
#include <utility>

namespace gridlock::device {

void HostThreads::on_call(Id thread) {
  Thread& known = threads_[thread];
  known = {.has_called = true, .halvings = known.halvings};
  ++calls_;
  if (std::exchange(last_caller_, thread) != thread) ++turns_;
}

bool HostThreads::has_called(Id thread) const {
  const auto known = threads_.find(thread);
  return known != threads_.end() && known->second.has_called;
}

bool HostThreads::have_settled(std::span<const host::ThreadState> threads) {
  bool all = true;
  for (const host::ThreadState& seen : threads) all &= has_settled(seen);
  return all;
}

bool HostThreads::has_settled(const host::ThreadState& seen) {
  using enum host::ThreadState::Kind;
  Thread& thread = threads_[seen.id];
  const bool pauses = seen.kind == kPausing;
  if (seen.kind == kWaiting || seen.kind == kBlocked ||
      (pauses && !thread.has_called && seen.pause > kLongestPause)) {
    thread = {.has_called = thread.has_called, .halvings = thread.halvings};
    return true;
  }
  if (thread.is_spent) return true;
  if (!std::exchange(thread.is_measured, true)) thread.cpu_time_before = seen.cpu_time;
  // A sleep counts once the next has begun.
  if (pauses && seen.sleeps != thread.sleeps) {
    if (thread.sleeps != 0) thread.slept += thread.pause * (seen.sleeps - thread.sleeps);
    thread.sleeps = seen.sleeps;
    thread.pause = seen.pause;
  }
  const Duration spent = seen.cpu_time - thread.cpu_time_before + thread.slept;
  if (spent <= kFirstBudget / (1 << thread.halvings)) return false;
  thread.halvings = std::min(thread.halvings + 1, kMostHalvings);
  return thread.is_spent = true;
}

}  // namespace gridlock::device
