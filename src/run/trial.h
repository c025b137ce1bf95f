// What happened in one attempt at a launch, as a value.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "check/races/race.h"
#include "machine/run_context.h"
#include "memory/footprint.h"

namespace gridlock::run {

struct Trial {
  enum class Status : u8 {
    kCompleted,         // it ran until it ended as `outcome` says
    kNeedsOtherBlocks,  // the plan keeps blocks apart, and one could see another's timing
    kNeedsOneThread,    // several threads found something, and their order must not show in it
    kOutOfWork,         // it was stopped on the way: what it found is true, but may not be all
    kAnswered,          // the plan's tracer stopped it
    kIrrevocable,       // nothing ran: the host may have seen what an earlier attempt wrote
  };

  Status status = Status::kCompleted;
  std::shared_ptr<const machine::Run> run{};
  machine::Schedule schedule{};
  machine::Outcome outcome{};
  std::vector<check::Race> races{};
  u32 running_block = 0;   // when a lookout sees it
  bool is_undone = false;  // a later replay has changed memory since

  bool completed() const { return status == Status::kCompleted; }
  bool counts() const { return completed() || status == Status::kOutOfWork; }
  bool clean() const {
    return outcome.ending == machine::Ending::kFinished && outcome.faults.all().empty() &&
           races.empty();
  }
};

// Is shown what an attempt has found while it is still running, or when it meets something
// unsupported. True stops it, as out of work.
using Lookout = std::function<bool(const Trial& so_far)>;

// What the attempt that stands has done, beside writing memory.
struct Effects {
  machine::Ending ending = machine::Ending::kFinished;
  std::vector<memory::Footprint> footprints{};     // one for each launch, if asked for
  std::vector<machine::DeviceCommand> commands{};  // that the kernels queued
  std::string output{};                            // of printf
  std::string error_output{};                      // of assert
  u64 nanoseconds = 0;                             // on the virtual clock
};

}  // namespace gridlock::run
