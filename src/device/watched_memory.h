// How the host's accesses to some bytes are caught. Whole pages are protected; an access that
// faults is passed on, and then let through one instruction at a time. Bytes that share a page with
// other things of the program's are left to host/stepping.h.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <vector>

#include "device/device_memory.h"
#include "host/page_guard.h"
#include "host/stepping.h"
#include "memory/footprint.h"

namespace gridlock::device {

class WatchedMemory {
 public:
  // `arm` is called before anything is watched, to make sure that the signals are handled.
  WatchedMemory(DeviceMemory& memory, std::function<void()> arm)
      : memory_(memory), arm_(std::move(arm)) {}
  ~WatchedMemory() { guard_.allow_all(); }

  void add(const memory::Allocation& allocation, memory::Range range, bool reads_too);
  // What conflicts with the touches of memory that the host can reach.
  void add(const memory::Footprint& footprint);
  void add_all_managed();
  // From now on only what `add_all` adds is watched.
  void replace(const std::function<void()>& add_all);
  void clear() {
    replace([] {});
  }

  // Whether all of the range would be on protected pages.
  bool can_guard(const memory::Allocation& allocation, memory::Range range) const;
  // The calling thread hands over memory of the program's own, which may be on its stack.
  void note_stack();

  host::PageGuard& guard() { return guard_; }
  const std::vector<host::SteppedRange>& stepped() const { return stepped_; }
  // These need no lock. The first is false until something is watched.
  bool was_armed() const { return was_armed_; }
  bool has_stepped() const { return has_stepped_; }
  // How often protection was lifted.
  std::uint64_t clearings() const { return clearings_; }

 private:
  void arm();
  memory::Range whole_pages(const memory::Allocation& allocation, memory::Range addresses) const;
  void step_over(memory::Address begin, memory::Address end, bool reads_too);

  DeviceMemory& memory_;
  std::function<void()> arm_;
  host::PageGuard guard_;
  std::vector<host::SteppedRange> stepped_;
  std::map<memory::Address, memory::Address> stacks_;  // end to begin
  std::atomic<bool> was_armed_ = false;
  std::atomic<bool> has_stepped_ = false;
  std::uint64_t clearings_ = 0;
  std::uint64_t renewed_at_ = 0;
};

}  // namespace gridlock::device
