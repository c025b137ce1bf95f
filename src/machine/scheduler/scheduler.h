// Starts blocks and chooses the next warp, from a seed. Round robin would hide real hangs.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "machine/execution.h"

namespace gridlock::machine {

// One for each thread of the host. It keeps its blocks' memory from run to run.
class Scheduler {
 public:
  // Runs the context, or its share of an isolated one. It throws only Unsupported.
  Outcome run(RunContext& context, std::span<Observer* const> observers, HangJudge& judge);

 private:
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

  void run_isolated();
  void run_resident();
  Warp& choose();
  void after_turn(Warp& warp);

  void start_cluster(const Grid& grid, u32 cluster);
  bool start_more(u32 clusters);
  void end_cluster(Cluster& cluster);

  bool wake(Warp& warp);
  bool wake_any();
  void end_stall();
  void count_stall(const Warp& warp);
  bool unblock();
  bool wait_for_host();
  void hang(bool proved);

  Execution x_;
  HangJudge* judge_ = nullptr;
  std::vector<std::unique_ptr<Block>> blocks_;  // by slot
  std::vector<std::unique_ptr<Cluster>> clusters_;
  std::vector<Block*> spare_blocks_;
  std::vector<Cluster*> spare_clusters_;
  std::vector<Progress> progress_;  // by grid
  u32 resident_ = 0;                // clusters
  std::size_t next_sleeper_ = 0;
  bool by_priority_ = false;
  Stall stall_;
};

}  // namespace gridlock::machine
