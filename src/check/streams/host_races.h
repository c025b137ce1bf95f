// Races between the host and operations that it has not waited for. Each access is compared, to the
// byte, with their footprints.
//
// The host is a thread in the scope of the system. Its atomic loads and stores are ordinary
// instructions, so an aligned access of a word counts as atomic where a kernel takes that word for
// a flag. Its read of a flag acquires what the kernel had by then released through it at that
// scope, and its write releases all its earlier accesses to the kernel's later reads.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "check/streams/host_history.h"
#include "check/streams/ordered_operation.h"

namespace gridlock::check {

class HostRaces {
 public:
  struct Access {
    memory::Address address = 0;
    u64 size = 0;
    bool writes = false;
    std::uintptr_t instruction = 0;
    bool locked = false;  // it reads and writes in one atomic step
    memory::HostLine line{};
    // Of the host function that makes it, if one does. The work behind that follows it.
    u64 function_stream = 0;
    u64 function_serial = 0;
  };
  using Time = memory::HostTime;

  struct Verdict {
    bool raced = false;       // and that was not suppressed
    bool overlapped = false;  // an access in the log conflicts with it, whether reported or not
    bool saw_flag = false;    // the host read a flag that the operation had written
    Time set_flag_at = 0;     // when the host last wrote one that it read; 0 if never
    u64 set_flag_before = 0;  // the next serial at that time
  };

  explicit HostRaces(ConflictSink& sink) : sink_(sink) {}

  static bool may_be_flag(const Access& access);

  const memory::HostClock& clock() const { return history_.clock(); }
  Time now() const { return clock().now; }
  // Call once for each access, before the rest. `next_serial` is the first operation that follows
  // it. If `keeps`, it is logged for the operations that have yet to end.
  void begin_access(const Access& access, u64 next_serial, bool keeps);
  // The access that is being made, against an operation that has run. One access gives one finding:
  // `has_raced` says that it has it.
  Verdict compare(const Access& access, const OrderedOperation& ended, bool has_raced);
  // Whether the pending work should run now: the access is a poll, or the log is long enough.
  bool wants_work_run() const;
  // The host asks whether work has ended. What it reads between two such questions, it is polling.
  void on_query();
  // Whether the access only repeats a poll.
  bool is_repeat() const { return is_repeat_; }
  // Whether the flags that the host has seen order all that the operation did to the host's memory.
  bool has_acquired_all(const OrderedOperation& ended);

  bool has_accesses_after(u64 serial) const { return last_logged_serial_ > serial; }
  // The accesses in the log, against an operation that has just run. Those up to `ordered_until`
  // precede it, and those after `started_at` could see its writes.
  Verdict compare_log(const OrderedOperation& ended, Time ordered_until, Time started_at);
  void clear_log();
  // Forgets the operations before this serial.
  void prune(u64 oldest);

 private:
  struct Logged {
    Access access;
    u64 next_serial;
    Time first;
    Time last;
    unsigned repeats = 0;
  };
  // The flags through which the host and one operation have met.
  struct Flags {
    std::map<memory::Address, Time> first_read;  // by the host's own address
    std::vector<memory::Address> acquired;       // with the time of each, which rises
    std::vector<Time> acquired_at;
    std::vector<memory::Address> released;  // likewise, but the times fall
    std::vector<Time> released_at;
  };
  struct Overlap {
    const memory::Touch* touch;
    memory::Range bytes;
  };

  static std::vector<Overlap> overlaps(const OrderedOperation& operation, const Access& access);
  bool is_poll(const Access& access) const { return polls_.contains(access.instruction); }
  bool is_flag(const OrderedOperation& operation, const memory::Touch& touch,
               const Access& access) const;
  bool read_flags(const OrderedOperation& operation, const Access& access, Time time);
  bool are_both_atomic(const OrderedOperation& operation, const memory::Touch& touch,
                       const Access& access);
  bool is_ordered(const OrderedOperation& operation, const Overlap& overlap, Time time);
  bool report(const OrderedOperation& operation, const Overlap& overlap, const Access& access);

  ConflictSink& sink_;
  HostHistory history_;
  std::vector<Logged> log_;
  std::map<std::tuple<std::uintptr_t, memory::Address, u64>, std::size_t> log_index_;
  u64 last_logged_serial_ = 0;
  std::set<std::uintptr_t> polls_;  // the instructions that have read one word again and again
  bool is_repeat_ = false;          // the current access is such a read
  std::set<std::uintptr_t> between_queries_;
  std::optional<std::size_t> logged_before_query_;
  std::map<u64, Flags> flags_;  // by serial
  // One early instruction gives one finding, however much work it was early for.
  std::set<std::uintptr_t> reported_;
  // The pairs that were reported and suppressed: an instruction, a serial, and a line of its
  // kernel.
  std::set<std::tuple<std::uintptr_t, u64, u32>> suppressed_;
};

}  // namespace gridlock::check
