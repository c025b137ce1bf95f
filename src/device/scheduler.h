// Carries out the Dispatcher's steps, with real threads and a real clock. A thread that waits for
// work runs it. Two threads of its own start when first needed: one calls host functions, and one
// runs work for a host that waits in some way that no API call shows.
#pragma once

#include <condition_variable>
#include <set>
#include <thread>

#include "device/device_mutex.h"
#include "device/dispatcher.h"
#include "device/executor.h"
#include "device/held_waits.h"
#include "device/host_threads.h"

namespace gridlock::device {

// All calls but the destructor need the mutex, which they may release for a while.
class Scheduler final : private Dispatcher::Environment {
 public:
  using Mode = Dispatcher::Mode;

  Scheduler(const machine::Gpu& gpu, std::uint64_t seed, DeviceMutex& mutex, WorkQueue& queue,
            HostWatch& watch, Executor& executor);
  ~Scheduler();

  // Before the calling thread learns that the goal has ended: see held_waits.h.
  void hold_back(const Clock& goal);
  // Whether the goal has ended.
  bool run_until(const Clock& goal, Mode mode);
  // Returns once the other thread has run all it can, or a kernel there waits for the host. False
  // if it could not start.
  bool run_in_background();
  // Work was submitted, or an event signalled.
  void notice(const Work& work);
  // After that, and whenever less of the host's memory is watched.
  void watch_for_idle_host();
  // From now on the program's functions and pageable memory may be gone.
  void begin_exit();
  // The calling thread made an access that kernels can see.
  void notice_access(bool writes);
  Event current_host_function() const { return dispatcher_.current_host_function(); }
  bool is_calling_host_function() const { return host::this_thread() == function_caller_; }

 private:
  Dispatcher::Time now() const override;
  Dispatcher::Host look_at_host() override;
  bool host_is_idle() override;
  bool may_miss_polls() const override { return watch_.may_miss_polls(); }
  bool is_doomed(const Work& work) const override { return executor_.is_doomed(work); }

  void perform(Dispatcher::Return) {}
  void perform(Dispatcher::Block);
  void perform(const Dispatcher::Drop& step);
  void perform(const Dispatcher::RunCommand& step);
  void perform(const Dispatcher::StartHostFunction& step);
  void perform(const Dispatcher::RunLaunches& step);
  void await_host_function(const Work& work);
  bool wait_for_host(const Dispatcher::RunLaunches& step);

  // The program's, but for those that wait for the device.
  std::vector<host::ThreadState> look_at_threads(const std::function<bool(host::ThreadId)>& wanted);
  bool is_worth_holding();
  void wake_background();
  void background_loop();
  void host_function_loop();

  DeviceMutex& mutex_;
  WorkQueue& queue_;
  HostWatch& watch_;
  Executor& executor_;
  Dispatcher dispatcher_;

  HostThreads threads_;
  HeldWaits held_;
  std::multiset<host::ThreadId> inside_;  // the threads that wait for the device
  std::set<host::ThreadId> own_threads_;
  host::ThreadId function_caller_ = 0;  // while it runs the program's code
  bool had_threads_ = false;
  // What has not changed in the last holds, and how many those were.
  std::pair<std::uint64_t, unsigned> turns_and_threads_;
  unsigned fruitless_holds_ = 0;

  std::condition_variable_any changed_;
  std::condition_variable_any held_changed_;
  bool threads_must_end_ = false;
  std::thread background_thread_;
  std::thread host_function_thread_;
};

}  // namespace gridlock::device
