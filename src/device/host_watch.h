// Shows check::HostRaces what the host does to the memory of work in flight, and passes on the
// order that flags between the two make. Where the host could have used a flag unobserved, it is
// taken to have synchronized with the kernel.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "check/streams/host_races.h"
#include "device/borrowed_memory.h"
#include "device/findings.h"
#include "device/pinned_reach.h"
#include "device/undefined_results.h"
#include "device/watched_memory.h"
#include "device/work_queue.h"
#include "report/records.h"

namespace gridlock::device {

class HostWatch {
 public:
  HostWatch(DeviceMemory& memory, WorkQueue& queue, report::Recorder& recorder,
            std::function<void()> arm);

  WatchedMemory& memory() { return watched_; }
  UndefinedResults& undefined_results() { return undefined_; }
  const memory::HostClock& clock() const { return races_.clock(); }

  void on_submitted(const Event& work);
  void on_freed(const memory::Allocation& allocation) {
    reach_.forget(allocation);
    undefined_.forget(allocation);
  }
  // The host's accesses so far precede the work behind a user event, or behind a host function that
  // may wait. Such work is not watched until its gate opens.
  void add_gate(const Work& gate) { gates_.emplace(gate.stream, gate.serial); }
  void open_gate(const Work& gate);

  // Watches what the work now in flight needs, and no more.
  void refresh();
  // Lifts all protection until the matching resume(), for those that use the program's view.
  void suspend();
  void resume();
  bool may_miss_polls() const { return may_miss_polls_; }

  // Takes an access by the host, from before the work with `next_serial`. True if the pending work
  // should now run: the host is polling, or has made as many accesses as are worth keeping.
  bool observe(const host::Access& access, const host::Stack& stack, std::uint64_t next_serial);
  void on_query() { races_.on_query(); }
  // The same access is made only now, after work has run.
  void observe_again(const host::Access& access, const host::Stack& stack);

  // Around what the scheduler runs. `host_runs` if a thread of the program may run meanwhile.
  void before_launches(std::span<const Event> launches, bool host_runs);
  void on_stall();
  void after_launches();
  void before_transfer(Work& work);
  void after_transfer(const Work& work);
  // A host function may go through much memory that only its own stream uses. So the first of its
  // accesses that faults is judged, and then lifts the protection until it returns or waits.
  void lift_for_host_function(const Work& function, const host::Access& access,
                              const host::Stack& stack);
  void guard_beside_host_function();
  void after_host_function(const Work& work);

  // Whether check() needs the pending work's footprint: the host has made accesses since it was
  // submitted, may while it runs, or has yet to read undefined results.
  bool needs_footprint(const Work& work) const;
  // Compares them with work that has just run, and has its footprint.
  void check(Work& work);
  // Flags have ordered other work before this, so a wait for it covers that too.
  void note_listener(const Event& work);
  void on_ended(Work& work);

 private:
  using Access = check::HostRaces::Access;

  void watch(const Work& work);
  void watch_launch(const machine::Launch& launch);
  bool is_behind_gate(const Work& work) const;
  bool compare_with_ended_work(const Access& access, std::uint64_t next_serial,
                               const Clock& follows = {});
  void look_for_undefined(const host::Access& access);
  void hear_from(Work& work);
  bool has_unobserved_flag(const Work& launch);
  void unwatch_all();

  DeviceMemory& memory_;
  WorkQueue& queue_;
  report::Recorder& recorder_;
  WatchedMemory watched_;
  PinnedReach reach_;
  UndefinedResults undefined_;
  BorrowedMemory borrowed_;
  ConflictRecorder conflicts_;
  check::HostRaces races_;
  std::set<std::pair<std::uint64_t, std::uint64_t>>
      gates_;  // those not yet open: stream and serial
  std::vector<Event> listeners_;
  std::vector<Event> running_;  // launches
  unsigned suspensions_ = 0;
  bool is_lifted_for_launches_ = false;
  bool is_lifted_for_function_ = false;
  bool is_stalled_ = false;
  bool host_may_access_ = false;  // while the launches run
  bool has_borrowed_ = false;     // some copy has, at some time
  bool may_miss_polls_ = false;
  unsigned faults_ = 0;
};

}  // namespace gridlock::device
