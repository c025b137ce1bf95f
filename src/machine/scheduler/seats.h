// One thread's share of the rounds: the clusters in every nth seat.
#pragma once

#include <vector>

#include "machine/port/requests.h"
#include "machine/scheduler/scheduler.h"

namespace gridlock::machine {

// What all threads are told for a round.
struct Round {
  u64 number = 0;
  u32 seats = 0;
  u64 quantum = 0;         // the work after which a cluster starts no further turn
  bool is_long = false;    // else a busy cluster sits it out
  bool wakes_all = false;  // else a sleeper may be woken late
};

// What a round came to. The sum over all threads does not depend on their number.
struct RoundTally {
  u64 work = 0;
  u64 useful_work = 0;  // in turns that did more than wait
  u64 changes = 0;
  u64 repeated_polls = 0;
  u64 retries = 0;
  u32 requesting_seats = 0;
  u32 busy_seats = 0;
  u32 warps_ended = 0;
  std::vector<u32> freed_seats{};
};

class SeatRunner {
 public:
  // The scheduler has begun.
  void begin(Scheduler& scheduler, Mail& mail, u32 thread, u32 threads);
  // It starts in the next round.
  void seat_cluster(u32 seat, u32 cluster) { arrivals_.push_back({seat, cluster}); }

  // The two halves of a round. They throw only Unsupported.
  void compute(const Round& round);
  void exchange();
  const RoundTally& tally() const { return tally_; }
  bool has_stopped() const { return scheduler_->x_.stopped; }

 private:
  struct Seat {
    std::optional<u32> arrival;  // the cluster that is to start
    bool is_taken = false;
    bool is_busy = false;  // it has used up a quantum
    RunQueue queue;
    Random random;
    std::size_t first_request = 0;
    std::size_t request_count = 0;
  };

  void run_seat(Seat& seat, u32 number, const Round& round);
  void run_turns(Seat& seat, const Round& round);
  bool wake_sleepers();

  Scheduler* scheduler_ = nullptr;
  u32 threads_ = 1;
  std::vector<Seat> seats_;
  std::vector<std::pair<u32, u32>> arrivals_;
  Requests requests_;
  // Those of the round before.
  std::vector<Request*> answered_;
  Arena answered_arena_;
  RoundTally tally_;
};

}  // namespace gridlock::machine
