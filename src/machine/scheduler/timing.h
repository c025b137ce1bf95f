// The schedule that a real GPU would usually take. The other schedules look for faults; this one
// says what the program would do.
//
// Each warp has a clock, and the earliest warp runs. An operation starts once its sources are ready
// and its SM has a free slot. Its results are ready after a latency, with a little jitter from the
// seed. Whatever other warps could see happens in the order of those clocks.
#pragma once

#include <queue>
#include <vector>

#include "machine/execution.h"

namespace gridlock::machine {

class Timing {
 public:
  void begin(Execution& x);
  void start(Execution& x, Block& block);

  // The earliest of the warps that are runnable or asleep. There must be one.
  Warp& take_earliest();
  // After its turn, or after a sleeper has polled in vain.
  void put_back(Warp& warp);
  u64 nanoseconds() const { return now_ / 2; }

  // False if other warps must run before the bound one's operation.
  bool issue(Execution& x, const Op& op);
  // Around an operation that has issued and does more than steer its warp.
  void run(Execution& x, const Op& op);

 private:
  struct Entry {
    u64 time;
    u64 serial;  // ties go in the order of arrival
    Warp* warp;
    bool operator<(const Entry& other) const {
      return std::pair(time, serial) > std::pair(other.time, other.serial);
    }
  };

  void enqueue(Warp& warp, u64 time);

  std::priority_queue<Entry> queue_;
  std::vector<Warp*> released_;   // they have become runnable since the last turn began
  std::vector<u64> issue_slots_;  // by SM and scheduler: when the next is free
  u64 now_ = 0;
  u64 serial_ = 0;
  u64 next_block_ = 0;
};

}  // namespace gridlock::machine
