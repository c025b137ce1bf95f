// The threads of the host that share an attempt. Each has its own machine and its own checks.
#pragma once

#include <memory>
#include <vector>

#include "base/thread_pool.h"
#include "check/races/idle_reads.h"
#include "machine/port/mail.h"
#include "run/speculation.h"
#include "run/strategy.h"
#include "run/trial.h"

namespace gridlock::run {

class Workers {
 public:
  struct Job {
    const std::shared_ptr<const machine::Run>& run;
    const Plan& plan;
    const Request& request;
    const Lookout* lookout;
    Speculation& speculation;
    const check::IdleReads* idle_reads;
    u64 waived_arrays;
    u64 waived_from;  // in work
  };

  Workers();
  ~Workers();

  // Runs the context's launches once, and puts together what the threads found. A trial that was
  // mispredicted says so in its outcome.
  Trial run(machine::RunContext& context, const Job& job);
  // Of the last attempt.
  std::vector<memory::Footprint> footprints(const machine::Run& run) const;
  void release_memory();

 private:
  struct Worker;

  void run_freely(machine::RunContext& context, const Job& job);
  // False if rounds turn out not to suit the launch.
  bool run_rounds(machine::RunContext& context, const Job& job);
  Trial join_trials(const machine::RunContext& context);
  bool shared_bytes(bool checked);
  bool wrote_twice();
  // Shares a search through so many pages out among the threads, as overlaps(part, parts).
  bool in_any_part(const std::function<bool(u32, u32)>& overlaps, std::size_t pages);

  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<Worker*> used_;  // in the last attempt
  machine::AddressOwners owners_;
  machine::Mail requests_;
  machine::Mail accesses_;
  ThreadPool pool_;
};

}  // namespace gridlock::run
