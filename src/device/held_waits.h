// One thread's wait orders another thread's later work only if the program orders the two threads.
// Their atomics can't be seen, so that is tested by experiment: a wait is held back until every
// other thread has settled. What they submit meanwhile can't follow from the wait's return, and is
// unordered with its work. What they submit afterwards is taken to follow it.
//
// This is the list of the waits that are held. They go on one at a time, in an order that depends
// on the program and the seed alone.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

#include "host/threads.h"

namespace gridlock::device {

class HeldWaits {
 public:
  // So that a thread which never stops waiting starves no other.
  static constexpr std::uint64_t kMostOvertakings = 16;

  explicit HeldWaits(std::uint64_t seed) : oldest_thread_first_(seed % 2 == 1) {}

  bool empty() const { return waits_.empty(); }
  void add(host::ThreadId thread, bool awaits_kernel) {
    waits_.push_back({thread, awaits_kernel, releases_});
  }
  void release(host::ThreadId thread) {
    std::erase_if(waits_, [&](const Wait& wait) { return wait.thread == thread; });
    ++releases_;
  }

  // Waits for transfers go first, so that every thread gets through its setup and to its kernels.
  host::ThreadId next() const {
    return std::ranges::min(waits_, {},
                            [&](const Wait& wait) {
                              return std::tuple(
                                  wait.awaits_kernel && releases_ - wait.since < kMostOvertakings,
                                  wait.since, oldest_thread_first_ ? wait.thread : -wait.thread);
                            })
        .thread;
  }

 private:
  struct Wait {
    host::ThreadId thread;
    bool awaits_kernel;
    std::uint64_t since;
  };

  bool oldest_thread_first_;
  std::vector<Wait> waits_;
  std::uint64_t releases_ = 0;
};

}  // namespace gridlock::device
