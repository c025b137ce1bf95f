// Starts blocks and chooses the next warp, from a seed. Round robin would hide real hangs.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "machine/execution.h"
#include "machine/scheduler/timing.h"

namespace gridlock::machine {

// Called between turns, at rising amounts of work, with what has happened so far and a thread that
// is running. That is at least every few tenths of a second.
using Checkpoint = std::function<void(const Outcome& so_far, const Place& running)>;

// One for each thread of the host. It keeps its blocks' memory from run to run.
class Scheduler {
 public:
  void begin(RunContext& context, std::span<Observer* const> observers, HangJudge& judge,
             const Checkpoint& checkpoint);
  // Runs the context, or its share of an isolated one. It throws only Unsupported.
  void run();
  const Outcome& so_far() const { return x_.outcome; }
  Outcome end();

 private:
  friend class SeatRunner;  // it runs the turns of rounds

  // How far one launch has come.
  struct Progress {
    u32 started = 0;  // clusters
    u32 resident = 0;
    std::deque<u32> free_sms{};
  };
  // Turns in a row that did nothing but poll.
  struct Stall {
    u64 turns = 0;
    u64 spent = 0;  // of the budget
    u64 next_look = 0;
  };

  struct CycleSearch {
    u64 warps_ended = 0;  // since its last step
    u64 length = 0;       // of the next search, in work
    u64 next_step = 0;
  };

  void pass_milestone(const Warp& warp);
  void count_work();  // towards compiling the program that ran last
  void step_cycle_search();
  void watch_turn(Warp& warp);
  std::vector<const Block*> resident_blocks() const;

  void run_isolated();
  void run_resident();
  Warp& choose();
  Warp& choose_by_time();
  void after_turn(Warp& warp);

  // In rounds, a block's slot follows from its cluster's seat.
  void start_cluster(const Grid& grid, u32 cluster, std::optional<u32> seat = std::nullopt);
  bool start_more(u32 clusters);
  void end_cluster(Cluster& cluster);

  bool wake(Warp& warp);
  bool wake_any();
  void end_stall();
  void count_stall(const Warp& warp);
  bool unblock();
  bool wait_for_host();
  void hang(bool proved);
  void hang_in_cycle();
  bool would_go_on(Warp& warp, u32 lane, u64 value);

  Execution x_;
  Timing timing_;
  HangJudge* judge_ = nullptr;
  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<std::unique_ptr<Cluster>> clusters_;
  std::vector<Block*> spare_blocks_;
  std::vector<Cluster*> spare_clusters_;
  std::vector<Progress> progress_;  // by grid
  u32 resident_ = 0;                // clusters
  std::size_t next_sleeper_ = 0;
  bool by_priority_ = false;
  Stall stall_;
  CycleSearch search_;
  const Checkpoint* checkpoint_ = nullptr;
  u64 counted_work_ = 0;
  u64 next_checkpoint_ = 0;
  u64 next_milestone_ = 0;  // the least work at which anything above is due
};

}  // namespace gridlock::machine
