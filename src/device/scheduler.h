// Chooses what runs, and on which thread. Work runs in the order submitted, on the thread that
// waits for it. Two threads of its own start when first needed: one calls host functions, and one
// runs work for a host that waits in some way that no API call shows.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "device/executor.h"

namespace gridlock::device {

// A signal handler must know whether the code that it interrupted holds the lock.
class DeviceMutex {
 public:
  void lock() {
    mutex_.lock();
    owner_ = std::this_thread::get_id();
  }
  void unlock() {
    owner_ = std::thread::id();
    mutex_.unlock();
  }
  bool is_held_by_this_thread() const { return owner_ == std::this_thread::get_id(); }

 private:
  std::mutex mutex_;
  std::atomic<std::thread::id> owner_;
};

// All calls but the destructor need the mutex, which they may release for a while.
class Scheduler {
 public:
  enum class Mode : std::uint8_t {
    kWait,        // until the goal has ended, which the host then knows
    kRunThrough,  // likewise, but the host learns nothing
    kPoll,        // as kWait, but it gives up rather than block
    kTry,         // as kPoll, but the host learns nothing
    kBackground,  // the host goes on meanwhile
  };

  Scheduler(const machine::Gpu& gpu, DeviceMutex& mutex, DeviceMemory& memory, WorkQueue& queue,
            HostWatch& watch, Executor& executor);
  ~Scheduler();

  // Whether the goal has ended.
  bool run_until(const Clock& goal, Mode mode);
  // Returns once the other thread has run all it can, or a kernel there waits for the host.
  void run_in_background();
  // Work was submitted, or an event signalled.
  void notice(const Work& work);
  // From now on the program's functions and pageable memory may be gone.
  void begin_exit();

 private:
  using Time = std::chrono::steady_clock;

  bool nothing_can_change() const;
  Event next_ready() const;
  void run(const Event& work, const Clock& goal, Mode mode);
  std::vector<Event> launches_beside(const Event& first);
  void run_launches(const std::vector<Event>& launches, const Clock& goal, Mode mode,
                    bool tentative);
  bool retry_stuck(const Clock& goal, Mode mode);
  bool wait_for_host(Mode mode, bool tentative);
  void start_host_function(const Event& work);

  void wake_background();
  Time::duration idle_delay() const;
  void background_loop();
  void host_function_loop();

  const machine::Gpu& gpu_;
  DeviceMutex& mutex_;
  DeviceMemory& memory_;
  WorkQueue& queue_;
  HostWatch& watch_;
  Executor& executor_;
  std::condition_variable_any changed_;

  // Launches that hung, and were undone because something else may yet release them.
  std::vector<Event> stuck_;
  bool stuck_may_progress_ = false;
  bool stuck_tried_together_ = false;
  Time::time_point stuck_since_;

  // While a kernel waits for the host, the mutex is free but the machine is not.
  bool machine_is_busy_ = false;
  bool kernel_has_stalled_ = false;
  bool had_last_look_ = false;
  Time::time_point stalled_since_;
  unsigned blocked_threads_ = 0;

  std::deque<Event> host_functions_;  // the first is being called
  unsigned pending_host_functions_ = 0;
  std::uint64_t notices_ = 0;
  std::thread::id first_submitter_;
  bool has_several_submitters_ = false;
  bool background_is_wanted_ = false;
  bool background_is_parked_ = false;
  bool exiting_ = false;
  Time::time_point exiting_since_;
  bool stopping_ = false;
  std::thread background_thread_;
  std::thread host_function_thread_;
};

}  // namespace gridlock::device
