// What happened in one attempt at a launch, as a value.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "check/races/race.h"
#include "machine/run_context.h"
#include "memory/footprint.h"

namespace gridlock::run {

struct Trial {
  enum class Status : u8 {
    kCompleted,         // it ran until it ended as `outcome` says; only then does the rest count
    kNeedsOtherBlocks,  // the plan keeps blocks apart, and one could see another's timing
    kNeedsOneThread,    // several threads found something, and their order must not show in it
    kAnswered,          // the plan's tracer stopped it
    kIrrevocable,       // nothing ran: the host may have seen what an earlier attempt wrote
  };

  Status status = Status::kCompleted;
  std::shared_ptr<const machine::Run> run{};
  machine::Schedule schedule{};
  machine::Outcome outcome{};
  std::vector<check::Race> races{};

  bool completed() const { return status == Status::kCompleted; }
  bool clean() const {
    return outcome.ending == machine::Ending::kFinished && outcome.faults.all().empty() &&
           races.empty();
  }
};

// What the attempt that stands has done, beside writing memory.
struct Effects {
  machine::Ending ending = machine::Ending::kFinished;
  std::vector<memory::Footprint> footprints{};  // one for each launch, if asked for
  std::string output{};                         // of printf
  std::string error_output{};                   // of assert
  u64 nanoseconds = 0;                          // on the virtual clock
};

}  // namespace gridlock::run
