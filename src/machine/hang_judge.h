// The interfaces of the check that proves and describes a hang.
#pragma once

#include <span>

#include "machine/block.h"
#include "machine/outcome.h"

namespace gridlock::machine {

// Looks for lanes whose state repeats after any number of iterations. The scheduler gives it a
// small share of a run in which no warp has ended for long.
class CycleFinder {
 public:
  enum class Verdict : u8 {
    kNone,
    kUnlessMemoryChanges,  // all lanes that can run are in cycles
    kEndless,              // some are in one that nothing can end
  };

  virtual ~CycleFinder() = default;

  virtual void begin_search() = 0;
  virtual void on_iteration(const Warp& warp, const Group& group, const Loop& loop) = 0;
  virtual void on_return(const Warp& warp, const Group& group) = 0;
  // A plain store changed the byte. A later one may change it back.
  virtual void on_plain_write(const std::byte* at, std::byte value) = 0;
  virtual void on_memory_change() = 0;  // of any other kind
  virtual Verdict verdict(std::span<const Block* const> resident, bool lockstep) = 0;
};

// It hears nothing until every warp that can run only polls, and no sleeper or unstarted block
// could change that.
class HangJudge {
 public:
  virtual ~HangJudge() = default;

  virtual CycleFinder& cycle_finder() = 0;

  virtual void on_change() = 0;  // some warp did more than repeat itself
  virtual void on_repeated_iteration(const Warp& warp, const SpinLoop& spin) = 0;
  // Whether these lanes are sure to go round for ever, if all others are.
  virtual bool is_endless(const Warp& warp, const SpinLoop& spin) const = 0;
  // Who waits where in these blocks, and for what.
  virtual Hang describe(std::span<const Block* const> resident) const = 0;
};

}  // namespace gridlock::machine
