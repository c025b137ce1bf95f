// Carries out the Dispatcher's steps, with real threads and a real clock. A thread that waits for
// work runs it. Two threads of its own start when first needed: one calls host functions, and one
// runs work for a host that waits in some way that no API call shows.
#pragma once

#include <condition_variable>
#include <thread>

#include "device/device_mutex.h"
#include "device/dispatcher.h"
#include "device/executor.h"

namespace gridlock::device {

// All calls but the destructor need the mutex, which they may release for a while.
class Scheduler final : private Dispatcher::Environment {
 public:
  using Mode = Dispatcher::Mode;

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
  Dispatcher::Time now() const override;
  bool program_has_other_threads() const override;
  bool has_host_visible_memory() const override { return memory_.has_host_visible(); }
  bool is_doomed(const Work& work) const override { return executor_.is_doomed(work); }

  void perform(Dispatcher::Return) {}
  void perform(Dispatcher::Block);
  void perform(const Dispatcher::Drop& step);
  void perform(const Dispatcher::RunCommand& step);
  void perform(const Dispatcher::StartHostFunction& step);
  void perform(const Dispatcher::RunLaunches& step);
  bool wait_for_host(const Dispatcher::RunLaunches& step);

  void wake_background();
  void background_loop();
  void host_function_loop();

  DeviceMutex& mutex_;
  DeviceMemory& memory_;
  WorkQueue& queue_;
  HostWatch& watch_;
  Executor& executor_;
  Dispatcher dispatcher_;

  std::condition_variable_any changed_;
  bool threads_must_end_ = false;
  std::thread background_thread_;
  std::thread host_function_thread_;
};

}  // namespace gridlock::device
