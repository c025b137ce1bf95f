// Where the program's own accesses to watched memory enter the device: page faults, single steps
// and system calls. Any thread may call it, and it takes the device's lock itself.
#pragma once

#include <atomic>
#include <cstdint>

#include "host/stepping.h"

namespace gridlock::report {
class Recorder;
}  // namespace gridlock::report

namespace gridlock::device {

class DeviceMemory;
class DeviceMutex;
class HostWatch;
class Scheduler;
class WorkQueue;

class HostTraps {
 public:
  HostTraps(DeviceMutex& mutex, DeviceMemory& memory, WorkQueue& queue, HostWatch& watch,
            Scheduler& scheduler, report::Recorder& recorder)
      : mutex_(mutex),
        memory_(memory),
        queue_(queue),
        watch_(watch),
        scheduler_(scheduler),
        recorder_(recorder) {}

  // For the process's signal handlers; `context` is a ucontext_t. False if it's not the device's.
  bool handle_page_fault(memory::Address address, void* context);
  bool handle_step(void* context);
  // Around each outermost call of an API. Between calls, the thread may be stepped.
  void enter_call();
  void leave_call();
  // The host crashed on this access. If the memory is the device's, that is a finding.
  void report_stray_access(const host::Access& access);
  // A system call is about to use these bytes, which counts as an access by the host. If it
  // returns true, call conceal() afterwards.
  bool expose(memory::Address address, std::uint64_t size, bool writes);
  void conceal();

 private:
  void observe(const host::Access& access, bool can_step);
  void take_stepped(const host::Stepped& stepped);

  DeviceMutex& mutex_;
  DeviceMemory& memory_;
  WorkQueue& queue_;
  HostWatch& watch_;
  Scheduler& scheduler_;
  report::Recorder& recorder_;
  std::atomic<std::uint64_t> steps_ = 0;
};

}  // namespace gridlock::device
