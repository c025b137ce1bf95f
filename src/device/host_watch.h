// Shows check::HostRaces what the host does to the memory of work in flight. The managed and pinned
// pages that such work may use are protected; a host access that faults is passed on, and then let
// through one instruction at a time.
// It misses pinned memory that a kernel reaches only through pointers in memory, and the first and
// last partial page of memory that the program pinned itself.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "check/streams/host_races.h"
#include "device/device_memory.h"
#include "device/findings.h"
#include "device/work_queue.h"
#include "host/machine_code.h"
#include "host/page_guard.h"
#include "host/stack.h"
#include "report/records.h"

namespace gridlock::device {

class HostWatch {
 public:
  // `arm` is called before the first page is protected, to make sure that faults are handled.
  HostWatch(DeviceMemory& memory, WorkQueue& queue, report::Recorder& recorder,
            std::function<void()> arm);
  ~HostWatch();

  void watch(const Work& work);
  // Protects what the work now in flight needs, and no more.
  void refresh();
  // Lifts all protection until the matching resume(), for those that use the program's view.
  void suspend();
  void resume();
  host::PageGuard& guard() { return guard_; }
  // Needs no lock. False until the first page is protected.
  bool may_guard() const { return may_guard_; }

  // Takes an access by the host. True if the pending work should now run: the host is polling,
  // or has made as many accesses as are worth keeping.
  bool observe(const host::Access& fault);
  // Whether the host has made accesses since the pending work was submitted.
  bool has_accesses_after(const Work& work) const;
  // Compares them with work that has just ended.
  void check(Work& work);
  // A kernel waits for the host, so flags order the two.
  void trust_flags();

 private:
  void arm();
  void forbid(const memory::Allocation& allocation, memory::Range range, bool reads_too);
  void watch_footprint(const memory::Footprint& footprint);
  void watch_launch(const machine::Launch& launch);
  bool check_against_ended_work(const check::HostRaces::Access& access);
  void unwatch_all();

  DeviceMemory& memory_;
  WorkQueue& queue_;
  report::Recorder& recorder_;
  std::function<void()> arm_;
  host::PageGuard guard_;
  ConflictRecorder conflicts_;
  check::HostRaces races_;
  unsigned suspensions_ = 0;
  unsigned steps_ = 0;
  std::atomic<bool> may_guard_ = false;
};

}  // namespace gridlock::device
