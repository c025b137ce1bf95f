// Races between the host and operations that it has not waited for. Each access is compared, to the
// byte, with their footprints. A host that polls or sets a flag which an operation accesses
// strongly is taken to have synchronized with it.
#pragma once

#include <functional>
#include <set>
#include <tuple>
#include <vector>

#include "check/streams/ordered_operation.h"

namespace gridlock::check {

class HostRaces {
 public:
  struct Access {
    memory::Address address = 0;
    u64 size = 0;
    bool writes = false;
    std::uintptr_t instruction = 0;
  };
  enum class Relation : u8 {
    kNone,  // or only a suppressed race, so that the host's next accesses still matter
    kSynchronized,
    kRaced,
  };
  // Gives the line of an access that is being made.
  using CaptureLine = std::function<memory::HostLine(const Access&)>;

  HostRaces(ConflictSink& sink, CaptureLine capture_line)
      : sink_(sink), capture_line_(std::move(capture_line)) {}

  // An access that is being made, against an operation that has run. One access gives one finding:
  // `has_raced` says that it has it.
  Relation compare(const Access& access, const OrderedOperation& ended, bool has_raced);

  // Keeps an access for the operations before `next_serial` that have yet to run. True if they
  // should run now: the host is polling, or has made as many accesses as are worth keeping.
  bool log(const Access& access, u64 next_serial);
  bool has_accesses_after(u64 serial) const;
  // The accesses in the log, against an operation that has just run.
  Relation compare_log(const OrderedOperation& ended);
  void clear();

 private:
  struct Logged {
    Access access;
    memory::HostLine line;
    u64 next_serial;
    unsigned repeats = 0;
  };

  bool report(const OrderedOperation& operation, const memory::Touch& touch, u64 offset,
              const Access& access, const memory::HostLine& line);

  ConflictSink& sink_;
  CaptureLine capture_line_;
  std::vector<Logged> log_;
  // The pairs that were reported and suppressed: an instruction, a serial, and a line of its
  // kernel.
  std::set<std::tuple<std::uintptr_t, u64, u32>> suppressed_;
};

}  // namespace gridlock::check
