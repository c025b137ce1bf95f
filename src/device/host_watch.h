// Races between the host and work in flight. The managed and pinned pages that such work may use
// are protected; a host access that faults is compared, to the byte, with the work's footprint, and
// then let through one instruction at a time. A host that polls or sets a flag which the work
// accesses strongly is taken to have synchronized with it.
// It misses pinned memory that a kernel reaches only through pointers in memory, and the first and
// last partial page of memory that the program pinned itself.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "device/device_memory.h"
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
  bool observe(const host::Access& access);
  // Whether the host has made accesses since the pending work was submitted.
  bool has_accesses_after(const Work& work) const;
  // Compares them with work that has just ended.
  void check(Work& work);
  // A kernel waits for the host, so flags order the two.
  void trust_flags();

 private:
  struct Logged {
    host::Access access;
    host::Stack stack;
    std::uint64_t next_serial;
    unsigned repeats = 0;
  };

  void arm();
  void forbid(const memory::Allocation& allocation, memory::Range range, bool reads_too);
  void watch_footprint(const memory::Footprint& footprint);
  void watch_launch(const machine::Launch& launch);
  bool check_against_ended_work(const host::Access& access);
  void unwatch_all();

  DeviceMemory& memory_;
  WorkQueue& queue_;
  report::Recorder& recorder_;
  std::function<void()> arm_;
  host::PageGuard guard_;
  std::vector<Logged> log_;
  unsigned suspensions_ = 0;
  unsigned steps_ = 0;
  std::atomic<bool> may_guard_ = false;
};

}  // namespace gridlock::device
