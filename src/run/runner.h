// Runs a request's launches as often as asked, each time from the same memory.
#pragma once

#include <memory>

#include "memory/address_space.h"
#include "run/strategy.h"
#include "run/trial.h"

namespace gridlock::run {

// One for a device; for one thread at a time. After begin() come any number of attempts, and then
// commit() or abandon(). Attempts throw Unsupported, and nothing else but std::bad_alloc.
class Runner {
 public:
  Runner(memory::AddressSpace& memory, const Settings& settings);
  ~Runner();

  const Settings& settings() const;
  void set_heap_limit(u64 bytes);

  // The lookout sees the attempts that may stand.
  void begin(const Request& request, Lookout lookout = {});
  // Tries the strategies from the quickest on, until one can judge the launches. The result does
  // not depend on the threads used. It finds the idle reads, which later attempts leave out too.
  Trial first_pass(u64 seed, u64 work_limit = machine::kNoWorkLimit);
  Trial attempt(Strategy strategy, u64 seed, u64 work_limit = machine::kNoWorkLimit);
  Trial attempt(const Plan& plan);
  // False once the host may have seen a write. That attempt then stands, and no other is made.
  bool can_replay() const;
  // The host ran while an attempt waited for it, so another attempt would read other values.
  bool host_has_run() const;

  // Whether the values of a stopped attempt's racing reads are all used. It costs a short replay.
  bool uses_racing_reads(const Trial& trial);
  // The attempts that may stand look for no more races in these shared arrays, a bit for each.
  void waive(u64 arrays);

  // Takes work from what the kernel may spend on schedules that nobody asked for, if that has
  // enough.
  bool afford_exploring(u64 work);

  // Keeps what the last attempt did.
  Effects commit(const Trial& last);
  // Leaves memory as begin() found it.
  void abandon();

 private:
  // On all threads if that can judge it, and else on one.
  Trial attempt_apart(Strategy strategy, u64 seed, u64 work_limit);
  Trial quickest_attempt(u64 seed, u64 work_limit);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gridlock::run
