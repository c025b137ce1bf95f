// The work in flight, and the order that streams, events and the host's waits put on it.
// What one host thread has learned, all know: held_waits.h says how their order is tested first.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "device/work.h"

namespace gridlock::device {

class WorkQueue {
 public:
  Event push(const Stream& stream, Command command, const Clock& after);
  void mark_ended(Work& work);
  // What waits for this work follows what the host knew before `serial`, and its accesses up to
  // `host_time`.
  void release_after(const Work& gate, std::uint64_t serial, std::uint64_t host_time);
  // Likewise for all that the host knows of by now.
  void release_after(const Work& gate, std::uint64_t host_time) {
    release_after(gate, next_serial_++, host_time);
  }
  // The host has learned that all that has ended in `clock` has ended.
  void learn(const Clock& clock);

  // Likewise for all that precedes the work.
  void learn_start(const Work& work);
  // The host asks whether the goal has ended. Returns how often it has asked for some of that work
  // before.
  unsigned ask(const Clock& goal);

  // What a command submitted to the stream now would wait for.
  Clock horizon(const Stream& stream) const;
  Clock everything() const;
  Clock oldest(std::size_t count) const;
  // Adds to `clock` the part of `other` that is still in flight.
  void join(Clock& clock, const Clock& other) const;

  // Says as much of the clock as it can by its floor.
  void shorten(Clock& clock) const;

  bool has_ended(const Clock& clock) const;
  // Whether any of the clock's work that is in flight passes the test.
  bool any_in_flight(const Clock& clock, const std::function<bool(const Work&)>& test) const;
  bool is_ready(const Work& work) const;
  // Whether pending work on another stream that uses memory is unordered with `work`.
  bool has_unordered_work(const Work& work) const;
  bool has_pending_work_beside(const Work& work) const;
  bool has_host_function_beside(const Work& work) const;
  // Whether the next kernel on its stream may start before `work` ends.
  bool is_overlapped(const Work& work) const;
  std::vector<Event> ready_work() const;

  // In the order submitted. Some in the middle may have ended.
  const std::deque<Event>& pending() const { return pending_; }
  std::vector<Work*> in_flight() const;
  std::size_t in_flight_count() const { return in_flight_.size(); }
  std::uint64_t next_serial() const { return next_serial_; }

 private:
  // One stream's part of the work in flight.
  struct StreamQueue {
    std::deque<Event> work;   // in flight; never empty
    std::size_t ended = 0;    // how many of them
    std::uint64_t asked = 0;  // the last serial that a query was for
    unsigned queries = 0;     // since all that was asked for was last known
  };

  bool has_ended(const Clock::Entry& entry) const;
  bool has_ended_up_to(std::uint64_t serial) const;
  // With an entry for each stream that its floor stands for.
  std::vector<Clock::Entry> entries_of(const Clock& clock) const;
  template <class Counts>
  bool has_pending_beside(const Work& work, Counts counts) const;

  std::map<std::uint64_t, StreamQueue> streams_;
  std::map<std::uint64_t, const StreamQueue*> pending_streams_;
  std::map<std::uint64_t, Work*> in_flight_;  // by serial
  std::deque<Event> pending_;
  // Each has a lower floor than all that were submitted after it, and the first the lowest of all
  // in `pending_`.
  std::deque<Event> lowest_floors_;
  std::uint64_t next_serial_ = 1;
};

}  // namespace gridlock::device
