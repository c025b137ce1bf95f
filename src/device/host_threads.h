// Whether the program's threads have done all that they will do without the device. It takes the
// place of a wall clock: a thread has *settled* when it waits for something, or has spent a budget
// of its own CPU time and its own sleeps, as a thread that polls will. A pause is waited out.
//
// Each time that a thread spends its budget, the next is half as large, so that a program whose
// threads spin all the time is slowed by a fixed amount.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <span>

#include "host/threads.h"

namespace gridlock::device {

class HostThreads {
 public:
  using Duration = std::chrono::nanoseconds;
  using Id = host::ThreadId;

  static constexpr Duration kFirstBudget = std::chrono::milliseconds(250);
  static constexpr unsigned kMostHalvings = 9;
  // A thread that has never used the device and sleeps for longer is a timer, and counts as
  // waiting.
  static constexpr Duration kLongestPause = std::chrono::seconds(2);

  void on_call(Id thread);
  bool has_called(Id thread) const;
  std::uint64_t calls() const { return calls_; }
  // How often the thread that makes the calls has changed.
  std::uint64_t turns() const { return turns_; }

  // Takes what was just seen of some threads.
  bool have_settled(std::span<const host::ThreadState> threads);

 private:
  struct Thread {
    bool has_called = false;
    bool is_measured = false;  // since it last called or waited
    bool is_spent = false;
    unsigned halvings = 0;
    Duration cpu_time_before{};
    Duration slept{};
    Duration pause{};          // its latest
    std::uint64_t sleeps = 0;  // at that pause; 0 before it
  };

  bool has_settled(const host::ThreadState& seen);

  std::map<Id, Thread> threads_;
  Id last_caller_ = 0;
  std::uint64_t calls_ = 0;
  std::uint64_t turns_ = 0;
};

}  // namespace gridlock::device
