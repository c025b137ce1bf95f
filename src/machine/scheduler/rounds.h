// Runs blocks that synchronize on all cores, with the same result on any number of them.
//
// Each resident cluster has a seat, and a round has two halves. In the computation the clusters run
// apart, until each warp has made a strong access to global memory or has to wait, or until the
// cluster has done its quantum of work. In the exchange those accesses are made: each thread of the
// host takes some addresses, and serves them seat by seat. Plain accesses are made at once, so the
// result is fixed only if they don't race, which the checks must see to.
//
// Rounds suit blocks that mostly work. If they mostly wait for each other, or may be hung, the
// attempt is given up for an interleaved one.
#pragma once

#include <span>
#include <vector>

#include "machine/scheduler/seats.h"

namespace gridlock::machine {

// Decides, between rounds, what the next one is like.
class Rounds {
 public:
  enum class State : u8 { kRunning, kFinished, kUnsuited };

  Rounds(const RunContext& context, std::span<SeatRunner* const> runners);

  const Round& round() const { return round_; }
  State after_round();

 private:
  void add_seats(u32 count);
  void fill(u32 seat);
  void follow_contention();

  std::span<SeatRunner* const> runners_;
  u32 clusters_;
  u32 most_seats_;
  u32 open_seats_ = 0;       // a seat beyond these stays empty once its cluster has ended
  std::vector<u32> vacant_;  // such seats
  u32 started_ = 0;
  u32 ended_ = 0;
  Round round_;
  RoundTally tally_;
  u64 short_quantum_;
  u32 short_rounds_ = 0;  // in a row
  u32 idle_rounds_ = 0;   // likewise
  // Both in the time of one lane's access.
  u64 progress_ = 0;
  u64 waste_ = 0;
  u64 work_since_exit_ = 0;
  // Since the number of open seats was last decided.
  struct {
    u32 ended = 0;
    u64 retries = 0;
    u64 progress = 0;
  } recent_;
};

}  // namespace gridlock::machine
